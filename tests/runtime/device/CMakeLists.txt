ingot_library(ingot_toy_steps SOURCES allocation_count.cpp toy_steps.cpp LINK rapidcheck)
target_compile_options(ingot_toy_steps PRIVATE -O0)
# Lets a test count the calls to operator new(size_t), with or without a sanitizer.
target_link_options(ingot_toy_steps INTERFACE LINKER:--wrap=_Znwm)

ingot_test(device_test
  SOURCES cpu_executor_test.cpp host_cpu_test.cpp load_limits_test.cpp memory_size_test.cpp
          step_encoder_test.cpp thread_pool_test.cpp
  LINK ingot_device ingot_run_main ingot_toy_plan ingot_toy_steps)
# A fault in the thread pool shows as a hang.
set_tests_properties(device_test PROPERTIES TIMEOUT 300)

foreach(bias 0 1000)
  add_library(toy_kernels_${bias} MODULE toy_kernels.cpp)
  target_link_libraries(toy_kernels_${bias} PRIVATE ingot_options)
  target_compile_definitions(toy_kernels_${bias} PRIVATE TOY_BIAS=${bias})
  target_compile_definitions(device_test PRIVATE
                             TOY_KERNELS_${bias}="$<TARGET_FILE:toy_kernels_${bias}>")
  add_dependencies(device_test toy_kernels_${bias})
endforeach()
target_link_options(toy_kernels_1000 PRIVATE LINKER:-z,nodelete)

if(TARGET ingot_cuda_headers OR TARGET ingot_hip_headers)
  add_subdirectory(gpu)
else()
  message(STATUS "Skipping gpu_executor_test, which needs CUDA's or HIP's headers")
endif()
