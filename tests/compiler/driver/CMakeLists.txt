ingot_test(chat_compiler_test
  SOURCES chat_compiler_test.cpp
  LINK ingot_chat_compiler ingot_chat_fixture)
ingot_python_test(chat_command_test chat_command_test.py)
