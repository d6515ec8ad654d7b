lapse_test(cpp SOURCES wrapper.cpp LABELS threads)
