lapse_fuzzer(timetable SOURCES timetable.c ../timetable/model.c LIBRARIES lapse)
