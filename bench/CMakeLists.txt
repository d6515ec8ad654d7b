# lapse_bench(NAME SOURCES ... [LIBRARIES ...]) adds the program bench_NAME. Each takes --quick for
# a short run and --check for the briefest one, and fails if a subject gives a wrong result.
function(lapse_bench name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(bench_${name} ${arg_SOURCES} ${PROJECT_SOURCE_DIR}/bench/measure.c)
  target_include_directories(bench_${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/bench ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(bench_${name} PRIVATE BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  target_link_libraries(bench_${name} PRIVATE ${arg_LIBRARIES})
endfunction()

foreach(peer libuv libevent_core libevent_pthreads)
  cmake_pkg_config(IMPORT ${peer} REQUIRED)
endforeach()

add_subdirectory(queue)
add_subdirectory(monitor)
add_subdirectory(real_time)
add_subdirectory(threads)
if(LAPSE_TOOLS)
  add_subdirectory(replay)
endif()
if(LAPSE_TOOLS AND LAPSE_STORE)
  add_subdirectory(watch)
  add_subdirectory(store)
endif()
