# OpenAI's requests and responses, with no HTTP. `ingot run --requests` uses it too.
ingot_library(ingot_openai
  SOURCES answer.cpp choice.cpp fields.cpp job.cpp job_reader.cpp request_error.cpp
          served_model.cpp unsupported_fields.cpp
  LINK ingot_api ingot_support PkgConfig::Utf8proc)
