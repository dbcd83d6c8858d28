ingot_test(grammar_test SOURCES grammar_test.cpp LINK ingot_grammar ingot_tokenizer_compiler)

foreach(program time_masks walk_grammar)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE ingot_grammar ingot_tokenizer_compiler)
  target_compile_options(${program} PRIVATE -O0)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                              ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()

add_test(NAME schema_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-validator
                                  ${CMAKE_CURRENT_SOURCE_DIR}/schema_test.py)
set_tests_properties(schema_test PROPERTIES ENVIRONMENT INGOT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
