find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS context)

# Only these include LLVM's C++ headers. They run for milliseconds, and build faster at -O1.
set(ir_sources kernel_ir.cpp lowering.cpp module.cpp)
set_source_files_properties(${ir_sources} PROPERTIES COMPILE_OPTIONS -O1)

ingot_library(ingot_sim_machine
  SOURCES access_record.cpp byte_selection.cpp device_memory.cpp executor.cpp float_library.cpp
          global_access.cpp gpu_model.cpp host_compiler.cpp machine.cpp matrix_unit.cpp
          object_cache.cpp pages.cpp shared_memory.cpp traffic_counter.cpp ${ir_sources}
  LINK ingot_support)
target_include_directories(ingot_sim_machine SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(ingot_sim_machine PRIVATE LLVM Boost::context PkgConfig::XxHash)
