set(families gpt2 llama)

# Sets `result` to a BuiltInText initialiser that holds descriptions/<name>.json.
function(ingot_embed_description name result)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/descriptions/${name}.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  set(${result} "{\"built-in ${name}.json\", R\"json(${text})json\"}" PARENT_SCOPE)
endfunction()

ingot_embed_description(common_keys common_keys_text)
set(family_texts "")
foreach(family IN LISTS families)
  ingot_embed_description(${family} family_text)
  string(APPEND family_texts "${family_text},\n")
endforeach()
configure_file(built_in_texts.cpp.in built_in_texts.cpp @ONLY)

ingot_library(ingot_families
  SOURCES choose_family.cpp config_keys.cpp describe_model.cpp description.cpp expression.cpp
          expression_parser.cpp model_config.cpp object_reader.cpp rope.cpp tensor_binder.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/built_in_texts.cpp
  LINK ingot_checkpoint)
