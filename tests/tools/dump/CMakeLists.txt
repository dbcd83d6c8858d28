ingot_test(dump_test SOURCES dump_test.cpp LINK ingot_dump ingot_toy_plan)
