ingot_library(ingot_chat_fixture SOURCES chat_fixture.cpp LINK ingot_chat ingot_tokenizer_compiler)
target_compile_options(ingot_chat_fixture PRIVATE -O0)

ingot_test(chat_test
  SOURCES chat_format_test.cpp forced_call_test.cpp reply_parser_test.cpp
  LINK ingot_chat_fixture)
