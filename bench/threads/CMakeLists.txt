foreach(library lapse lapse-shared)
  string(REPLACE lapse threads name ${library})
  string(REPLACE - _ name ${name})
  lapse_bench(${name} SOURCES main.c by_number.c in_objects.c firing.c
              LIBRARIES ${library} PkgConfig::libevent_core PkgConfig::libevent_pthreads)
endforeach()
