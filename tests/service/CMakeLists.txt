pkg_check_modules(loops REQUIRED IMPORTED_TARGET libuv libevent_core liburing)

lapse_test(service_tasks SOURCES tasks.c LABELS threads)
lapse_test(service_races SOURCES races.c LABELS threads)
target_link_options(test_service_races PRIVATE LINKER:--wrap=sem_wait)

# Not under ThreadSanitizer, which does not support threads in the child of a fork.
lapse_test(service_system SOURCES system.c FAILING_ALLOC)
foreach(call timerfd_create timerfd_settime clock_gettime fopen read madvise pthread_create)
  target_link_options(test_service_system PRIVATE LINKER:--wrap=${call})
endforeach()

lapse_test(driver SOURCES driver.c loop.c LIBRARIES PkgConfig::loops)
lapse_test(adapter_failures SOURCES adapter_failures.c LIBRARIES PkgConfig::loops FAILING_ALLOC)

foreach(server heartbeat_server idle_server)
  add_executable(unlucky_${server} ${PROJECT_SOURCE_DIR}/examples/${server}.c unlucky_accept.c)
  target_link_libraries(unlucky_${server} PRIVATE lapse)
  target_link_options(unlucky_${server} PRIVATE LINKER:--wrap=accept4)
  lapse_test(${server} SOURCES example_server.c ../support/process.c)
  target_compile_definitions(test_${server} PRIVATE SERVER="${server}")
  add_dependencies(test_${server} ${server} unlucky_${server})
endforeach()
