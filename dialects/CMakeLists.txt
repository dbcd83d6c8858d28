add_subdirectory(llm)
add_subdirectory(fused)
add_subdirectory(plan)
