ingot_library(ingot_jinja
  SOURCES access.cpp budget.cpp builtins.cpp expression_parser.cpp expressions.cpp formatting.cpp
          globals.cpp json_reader.cpp json_writer.cpp lexer.cpp objects.cpp operators.cpp
          parser.cpp predicates.cpp printing.cpp scalar_filters.cpp sequence_filters.cpp
          statements.cpp string_methods.cpp strings.cpp template.cpp value.cpp
  LINK ingot_support ingot_text PkgConfig::Utf8proc)
# A template runs once for each request, so the size of the library matters more than its speed.
target_compile_options(ingot_jinja PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
