ingot_mlir_library(ingot_codegen
  SOURCES function_resources.cpp kernel_module.cpp link.cpp ptxas.cpp temporary_file.cpp
  LINK ingot_kernels ingot_support lldELF lldCommon)
