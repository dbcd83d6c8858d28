ingot_test(formats_test SOURCES fixture.cpp reading_test.cpp refusals_test.cpp LINK ingot_formats)

if(INGOT_WITH_MLIR)
  foreach(subject cpu gpu spills)
    ingot_python_test(formats_${subject}_test ${subject}_test.py)
    set_tests_properties(formats_${subject}_test PROPERTIES ENVIRONMENT_MODIFICATION
                         PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/tools)
  endforeach()
  set_tests_properties(formats_gpu_test formats_spills_test PROPERTIES LABELS slow TIMEOUT 3600)
endif()
