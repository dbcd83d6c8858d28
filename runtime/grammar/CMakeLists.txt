ingot_library(ingot_grammar
  SOURCES automaton.cpp char_automaton.cpp grammar.cpp json_number.cpp json_rules.cpp
          json_string.cpp matcher.cpp pattern.cpp recognizer.cpp regex_compiler.cpp
          regex_parser.cpp schema.cpp schema_document.cpp schema_logic.cpp string_formats.cpp
          vocabulary.cpp
  LINK ingot_text)

# What compiles a grammar runs once a request, and is built for size.
set_source_files_properties(
  char_automaton.cpp grammar.cpp json_number.cpp json_rules.cpp json_string.cpp regex_compiler.cpp
  regex_parser.cpp schema.cpp schema_document.cpp schema_logic.cpp string_formats.cpp
  PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
