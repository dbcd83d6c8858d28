ingot_mlir_library(ingot_frontend SOURCES activations.cpp frontend.cpp LINK ingot_passes)
