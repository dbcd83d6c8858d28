ingot_library(ingot_formats SOURCES format.cpp LINK ingot_checkpoint)
