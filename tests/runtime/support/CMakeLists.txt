ingot_test(support_test SOURCES input_test.cpp narrow_float_test.cpp LINK ingot_support)
