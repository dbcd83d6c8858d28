ingot_test(sim_machine_test
  SOURCES counters_test.cpp intrinsics_test.cpp memory_test.cpp module_test.cpp races_test.cpp
  LINK ingot_sim_machine)
