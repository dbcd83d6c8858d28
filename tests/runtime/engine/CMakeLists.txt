ingot_test(engine_test SOURCES engine_test.cpp sampler_test.cpp LINK ingot_engine)
