set(support ${PROJECT_SOURCE_DIR}/tests/support)
lapse_bench(watch SOURCES main.c detector.c overload.c ${support}/process.c ${support}/redis_server.c
            LIBRARIES PkgConfig::hiredis)
add_dependencies(bench_watch lapse-cli)
