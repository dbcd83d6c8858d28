ingot_test(grammar_test SOURCES grammar_test.cpp LINK ingot_grammar ingot_tokenizer_compiler)

add_executable(walk_grammar walk_grammar.cpp)
target_link_libraries(walk_grammar PRIVATE ingot_grammar ingot_tokenizer_compiler)
target_compile_options(walk_grammar PRIVATE -O0)
set_target_properties(walk_grammar PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                              ${PROJECT_BINARY_DIR}/tests/bin)

ingot_python_test(schema_test schema_test.py)
