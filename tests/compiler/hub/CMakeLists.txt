add_executable(resolve_model resolve_model.cpp)
target_link_libraries(resolve_model PRIVATE ingot_hub)
set_target_properties(resolve_model PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                               ${PROJECT_BINARY_DIR}/tests/bin)

ingot_python_test(hub_test hub_test.py)
