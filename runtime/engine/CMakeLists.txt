ingot_library(ingot_engine
  SOURCES generator.cpp page_allocator.cpp sampler.cpp scoring.cpp sequence.cpp stepper.cpp
  LINK ingot_support)
