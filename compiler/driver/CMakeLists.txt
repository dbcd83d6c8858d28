ingot_mlir_library(ingot_driver SOURCES compile.cpp pipeline.cpp program_metadata.cpp
  LINK ingot_codegen ingot_families ingot_frontend ingot_hub ingot_packing ingot_text
       ingot_tokenizer_compiler)
