# lapse_fuzzer(NAME SOURCES ... [LIBRARIES ...]) adds the libFuzzer program fuzz_NAME.
function(lapse_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(fuzz_${name} ${arg_SOURCES})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include
    ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/cli)
  target_link_libraries(fuzz_${name} PRIVATE ${arg_LIBRARIES} -fsanitize=fuzzer)
endfunction()

# With the wheel's thresholds lowered, so that short scripts reach every path.
file(GLOB_RECURSE queue CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/queue/*.c)
lapse_fuzzer(queue SOURCES queue.c ../queue/model.c ../queue/invariants.c ${queue})
target_compile_definitions(fuzz_queue PRIVATE WHEEL_CROWD=1)

file(GLOB fuzzers *.cmake)
foreach(fuzzer ${fuzzers})
  include(${fuzzer})
endforeach()
