ingot_library(ingot_dump SOURCES text_dump.cpp text_table.cpp LINK ingot_device)
