add_executable(ingot-opt main.cpp)
target_link_libraries(ingot-opt PRIVATE ingot_passes)
