ingot_test(text_test
  SOURCES decoding_test.cpp fixtures.cpp long_text_test.cpp sources_test.cpp
          tokenizer_compiler_test.cpp tokenizer_test.cpp
  LINK ingot_tokenizer_compiler)
