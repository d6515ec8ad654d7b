# bench_real_time uses the static library and bench_real_time_shared the shared one. Each has its
# own metered copy of the example server.
foreach(library lapse lapse-shared)
  string(REPLACE lapse real_time name ${library})
  string(REPLACE - _ name ${name})

  add_executable(metered_${name} meter.c ../measure.c ../../examples/heartbeat_server.c)
  target_include_directories(metered_${name} PRIVATE ..)
  target_link_libraries(metered_${name} PRIVATE ${library})
  foreach(call driver_start driver_postpone driver_stop driver_run timer_init)
    target_link_options(metered_${name} PRIVATE LINKER:--wrap=lapse_${call})
  endforeach()

  lapse_bench(${name}
    SOURCES main.c sleepers.c chains.c lateness.c libuv.c server.c ../../tests/support/process.c
    LIBRARIES ${library} PkgConfig::libuv PkgConfig::libevent_core)
  target_compile_definitions(bench_${name} PRIVATE METERED_SERVER="$<TARGET_FILE:metered_${name}>")
  add_dependencies(bench_${name} metered_${name})
endforeach()

lapse_bench(coroutines SOURCES coroutines.cpp LIBRARIES lapse)
