ingot_library(ingot_test_models SOURCES random_model.cpp reference.cpp LINK ingot_support)
ingot_test(kernels_test SOURCES accuracy_test.cpp invariance_test.cpp loaded_model.cpp
           LINK ingot_test_models ingot_driver ingot_device)
