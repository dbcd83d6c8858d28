add_executable(generate generate.c)
add_executable(edge_service edge_service.cpp)
# The wrapper promises to need no more.
set_target_properties(edge_service PROPERTIES CXX_STANDARD 17)

foreach(example generate edge_service)
  target_link_libraries(${example} PRIVATE Ingot::shared)
  target_compile_options(${example} PRIVATE -Wall -Wextra -Wpedantic)
  set_target_properties(${example} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endforeach()
