ingot_test(engine_test SOURCES sampler_test.cpp LINK ingot_engine)
