ingot_test(jinja_test SOURCES jinja_test.cpp LINK ingot_jinja)
