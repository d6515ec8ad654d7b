lapse_fuzzer(input SOURCES input.c ../input/csv_oracle.c ../input/stream.c LIBRARIES lapse-replay csv)
