lapse_test(timetable_model SOURCES test_model.c model.c)
lapse_test(timetable_rules SOURCES test_rules.c FAILING_ALLOC)
