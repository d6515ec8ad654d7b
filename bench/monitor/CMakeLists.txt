cmake_pkg_config(IMPORT glib-2.0 REQUIRED NAME glib)

lapse_bench(monitor SOURCES main.c lapse.c glib_libev.c ../queue/subjects/virtual_clock.c
            LIBRARIES lapse PkgConfig::glib ev)
