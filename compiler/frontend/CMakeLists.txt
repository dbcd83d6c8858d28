ingot_mlir_library(ingot_frontend SOURCES activations.cpp frontend.cpp weight_symbols.cpp
                   LINK ingot_packing ingot_passes)
