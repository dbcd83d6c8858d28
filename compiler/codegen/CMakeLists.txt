ingot_mlir_library(ingot_codegen SOURCES cpu_code.cpp link.cpp
                   LINK ingot_kernels ingot_support lldELF lldCommon)
