ingot_library(ingot_device
  SOURCES load_limits.cpp step_encoder.cpp synthetic_weights.cpp
          cpu/code_library.cpp cpu/cpu_executor.cpp cpu/host_cpu.cpp cpu/program_choice.cpp
          cpu/program_memory.cpp cpu/thread_pool.cpp
  LINK ingot_plan Threads::Threads ${CMAKE_DL_LIBS})
