foreach(topic floods http input pauses rules state udp)
  lapse_test(watch_${topic} SOURCES ${topic}.c client.c watcher.c ../support/process.c)
  add_dependencies(test_watch_${topic} lapse-cli)
endforeach()

foreach(recipe mqtt prometheus systemd webhook)
  add_test(NAME recipe_${recipe}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-recipe ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${recipe})
  set_tests_properties(recipe_${recipe} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
