ingot_test(families_test
  SOURCES built_in_families_test.cpp expression_test.cpp family_details_test.cpp
          family_file_test.cpp quantized_binding_test.cpp
  LINK ingot_families)
