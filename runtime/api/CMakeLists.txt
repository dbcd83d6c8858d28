add_library(ingot_api INTERFACE)
target_include_directories(ingot_api INTERFACE ${PROJECT_SOURCE_DIR}/runtime/include)
