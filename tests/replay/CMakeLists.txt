lapse_test(cli SOURCES cli.c LIBRARIES lapse-cli-shared)
lapse_test(replay_history SOURCES history.c LIBRARIES lapse-replay FAILING_ALLOC)

# These run the program.
foreach(name clocks command logs property)
  lapse_test(replay_${name} SOURCES ${name}.c run.c ${PROJECT_SOURCE_DIR}/tests/support/process.c)
  add_dependencies(test_replay_${name} lapse-cli)
endforeach()
