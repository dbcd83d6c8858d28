add_subdirectory(openai)
