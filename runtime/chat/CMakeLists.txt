ingot_library(ingot_chat
  SOURCES call_ids.cpp call_reader.cpp chat_format.cpp field.cpp forced_call.cpp messages.cpp
          reply_parser.cpp tool_choice.cpp
  LINK ingot_grammar ingot_jinja ingot_plan_schema ingot_text)
target_compile_options(ingot_chat PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
