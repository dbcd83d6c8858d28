ingot_mlir_library(ingot_packing SOURCES encode.cpp pack.cpp quantize.cpp recipe.cpp synthetic.cpp
                   LINK ingot_kernels ingot_checkpoint ingot_writer)
# These loops touch every weight.
set_source_files_properties(encode.cpp quantize.cpp recipe.cpp PROPERTIES
                            COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
