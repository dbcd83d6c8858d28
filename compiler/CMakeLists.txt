add_subdirectory(checkpoint)
add_subdirectory(families)
add_subdirectory(hub)
add_subdirectory(writer)
