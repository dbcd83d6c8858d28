ingot_library(ingot_writer SOURCES atomic_file.cpp plan_file_writer.cpp LINK ingot_plan)
