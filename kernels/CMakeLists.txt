ingot_mlir_library(ingot_kernels
  SOURCES common/emitter.cpp common/value.cpp common/trigonometry.cpp
          cpu/attention.cpp cpu/evaluator.cpp cpu/instructions.cpp cpu/kernel.cpp cpu/layout.cpp
          cpu/matmul.cpp cpu/matmul_float.cpp cpu/matmul_integer.cpp cpu/rows.cpp cpu/target.cpp
          cpu/weight_decoder.cpp
  LINK ingot_plan_dialect ingot_support)
