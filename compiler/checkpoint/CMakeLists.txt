ingot_library(ingot_checkpoint
  SOURCES checkpoint.cpp end_of_text.cpp model_files.cpp quantization.cpp safetensors.cpp
          scalar_type.cpp weight_files.cpp
  LINK ingot_support)
