cmake_pkg_config(IMPORT cmocka REQUIRED)

# lapse_test(NAME SOURCES ... [LIBRARIES ...] [LABELS ...] [FAILING_ALLOC]) adds a cmocka program.
# FAILING_ALLOC routes its allocations through support/failing_alloc.h. Tests with the label
# `threads` also run under ThreadSanitizer.
function(lapse_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FAILING_ALLOC" "" "SOURCES;LIBRARIES;LABELS")
  add_executable(test_${name} ${arg_SOURCES})
  target_include_directories(test_${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/cli)
  target_link_libraries(test_${name} PRIVATE ${arg_LIBRARIES} lapse PkgConfig::cmocka)
  target_compile_definitions(test_${name} PRIVATE
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  if(arg_FAILING_ALLOC)
    target_sources(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support/failing_alloc.c)
    target_link_options(test_${name} PRIVATE
      LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free)
  endif()
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT 600
                       SKIP_RETURN_CODE 77)
endfunction()

if(LAPSE_TOOLS AND LAPSE_STORE)
  add_test(NAME docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs/run-examples ${PROJECT_BINARY_DIR})
  set_tests_properties(docs PROPERTIES
    ENVIRONMENT "CC=${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_ARG1};CXX=${CMAKE_CXX_COMPILER} ${CMAKE_CXX_COMPILER_ARG1};CFLAGS=${CMAKE_C_FLAGS}"
    TIMEOUT 600)
endif()

add_subdirectory(queue)
add_subdirectory(timetable)
add_subdirectory(atomic_timetable)
add_subdirectory(monitor)
add_subdirectory(real_time)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(cpp)
endif()
if(LAPSE_TOOLS)
  add_subdirectory(input)
  add_subdirectory(replay)
  add_subdirectory(watch)
endif()
if(LAPSE_TOOLS AND LAPSE_STORE)
  add_subdirectory(store)
endif()
