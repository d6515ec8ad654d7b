set(server ../support/redis_server.c ../support/process.c)
set(libraries lapse-store PkgConfig::hiredis)

# It goes into a server, which has no sanitizer.
add_library(clock_shift MODULE ../support/clock_shift.c)
target_compile_options(clock_shift PRIVATE -fno-sanitize=all)
target_link_options(clock_shift PRIVATE -fno-sanitize=all)
set_target_properties(clock_shift PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

lapse_test(store_url SOURCES url.c LIBRARIES lapse-store)
foreach(topic cluster outages retirements routes settings verdicts)
  lapse_test(store_${topic} SOURCES ${topic}.c fleet.c ${server} LIBRARIES ${libraries})
endforeach()
target_link_libraries(test_store_routes PRIVATE PkgConfig::openssl)
lapse_test(store_access SOURCES access.c fleet.c ${server} LIBRARIES ${libraries} LABELS threads)
target_link_options(test_store_access PRIVATE LINKER:--wrap=getaddrinfo)
lapse_test(store_memory SOURCES memory.c fleet.c ${server} LIBRARIES ${libraries} FAILING_ALLOC)

set(command ../watch/client.c ../watch/watcher.c ${server})
lapse_test(store_command SOURCES command.c ${command} LIBRARIES PkgConfig::hiredis)
lapse_test(store_chaos SOURCES chaos.c chaos_rule.c ${command} LIBRARIES PkgConfig::hiredis)
foreach(test chaos command outages)
  add_dependencies(test_store_${test} lapse-cli clock_shift)
endforeach()
