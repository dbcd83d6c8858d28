ingot_test(text_test
  SOURCES fixtures.cpp tokenizer_compiler_test.cpp tokenizer_test.cpp
  LINK ingot_tokenizer_compiler)
