lapse_fuzzer(times SOURCES times.c LIBRARIES lapse-input)
