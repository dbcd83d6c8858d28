ingot_python_test(tools_bench_test bench_test.py)
ingot_python_test(tools_cached_tidy_test cached_tidy_test.py)

if(INGOT_WITH_MLIR)
  foreach(subject bad_input compile generation logits targets)
    ingot_python_test(tools_${subject}_test ${subject}_test.py)
  endforeach()
endif()
