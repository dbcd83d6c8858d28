add_executable(ingot-compile main.cpp ../cli/streams.cpp)
target_link_libraries(ingot-compile PRIVATE ingot_driver ingot_run_main)
