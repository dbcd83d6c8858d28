add_executable(ingot-compile main.cpp)
target_link_libraries(ingot-compile PRIVATE ingot_driver ingot_run_main)
