ingot_test(formats_test SOURCES fixture.cpp reading_test.cpp refusals_test.cpp LINK ingot_formats)
