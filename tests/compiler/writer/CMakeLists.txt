ingot_test(writer_test SOURCES writer_test.cpp LINK ingot_toy_plan)
