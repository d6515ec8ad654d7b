lapse_test(monitor SOURCES behaviour.c)
lapse_test(monitor_model SOURCES model.c)
lapse_test(monitor_sources SOURCES sources.c)
lapse_test(monitor_memory SOURCES memory.c FAILING_ALLOC)

# A program of its own, so that the others need only cmocka.
if(NOT CMAKE_CROSSCOMPILING AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  cmake_pkg_config(IMPORT libsodium REQUIRED)
  lapse_test(monitor_siphash SOURCES siphash.c LIBRARIES PkgConfig::libsodium)
endif()
