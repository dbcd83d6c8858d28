ingot_schema(ingot_tokenizer_schema tokenizer.fbs)

ingot_library(ingot_text
  SOURCES added_token_matcher.cpp bpe.cpp byte_alphabet.cpp normalizer.cpp pre_tokenizer.cpp
          regex.cpp stream_decoder.cpp tokenizer.cpp unicode.cpp
  LINK ingot_support ingot_tokenizer_schema PkgConfig::Oniguruma PkgConfig::Utf8proc)

# Apart from ingot_text, so that running a plan parses no JSON.
ingot_library(ingot_tokenizer_compiler
  SOURCES added_token_reader.cpp bpe_reader.cpp pipeline_reader.cpp setting.cpp
          tokenizer_compiler.cpp
  LINK ingot_text)
