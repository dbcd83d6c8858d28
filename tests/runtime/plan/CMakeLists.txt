ingot_library(ingot_toy_plan SOURCES toy_plan.cpp LINK ingot_writer)
target_compile_options(ingot_toy_plan PRIVATE -O0)

ingot_test(plan_test SOURCES plan_test.cpp LINK ingot_dump ingot_toy_plan)
