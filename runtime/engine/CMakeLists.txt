ingot_library(ingot_engine
  SOURCES checks.cpp continuation.cpp engine.cpp logit_adjustments.cpp logprobs.cpp
          page_allocator.cpp page_pool.cpp sampler.cpp scheduler.cpp scoring.cpp sequence.cpp
  LINK ingot_support PkgConfig::XxHash)
