set(helpers client.c watcher.c ../support/process.c)
foreach(topic bursts canary crowds floods http input ordinary pauses rules state udp)
  lapse_test(watch_${topic} SOURCES ${topic}.c ${helpers})
  add_dependencies(test_watch_${topic} lapse-cli)
endforeach()
target_link_libraries(test_watch_crowds PRIVATE lapse-cli-shared)
target_sources(test_watch_ordinary PRIVATE ordinary_run.c)
lapse_test(watch_calm LIBRARIES lapse-cli-shared
           SOURCES calm.c ../../cli/watch/calm.c ../../cli/watch/complaint.c)

foreach(recipe broker mqtt prometheus systemd webhook)
  add_test(NAME recipe_${recipe}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-recipe ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${recipe})
  set_tests_properties(recipe_${recipe} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()

if(TARGET lapse-store)
  lapse_test(watch_ordinary_store LIBRARIES PkgConfig::hiredis
             SOURCES ordinary_store.c ordinary_run.c ${helpers} ../support/redis_server.c)
  add_dependencies(test_watch_ordinary_store lapse-cli)
endif()
