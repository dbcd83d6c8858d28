# What ingot shares with ingot-compile.
ingot_library(ingot_run_main SOURCES memory_size.cpp run_main.cpp streams.cpp
              LINK ingot_support)

add_executable(ingot
  bench_command.cpp compile_command.cpp doctor_command.cpp inspect_commands.cpp loading.cpp main.cpp
  run_command.cpp score_command.cpp)
target_link_libraries(ingot PRIVATE ingot_device ingot_dump ingot_engine ingot_run_main ingot_text)
