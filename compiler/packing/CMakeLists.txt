ingot_mlir_library(ingot_packing
  SOURCES coded_panel.cpp encode.cpp pack.cpp quantize.cpp recipe.cpp stored_form.cpp synthetic.cpp
  LINK ingot_kernels ingot_checkpoint ingot_writer)
# These loops touch every weight.
set_source_files_properties(coded_panel.cpp encode.cpp quantize.cpp recipe.cpp PROPERTIES
                            COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
