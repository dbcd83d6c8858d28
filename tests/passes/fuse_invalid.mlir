// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-fuse

func.func @rope_by_halves(%x: tensor<?x8xf32>, %table: tensor<?x4xf32>) -> tensor<?x8xf32> {
  // expected-error @below {{'llm.rope' op turns halves of a head, and ingot-pair-rotary has not paired them}}
  %y = llm.rope halves %x, %table : tensor<?x8xf32>, tensor<?x4xf32>
  return %y : tensor<?x8xf32>
}

// -----

func.func @split_of_no_product(%x: tensor<?x32xf32>) -> tensor<?x8xf32> {
  // expected-error @below {{'llm.split' op fits in no kernel}}
  %y = llm.split %x <concatenated by 32> : (tensor<?x32xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
