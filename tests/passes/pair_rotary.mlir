// RUN: ingot-opt %s --ingot-pair-rotary | FileCheck %s

!x = tensor<?x8xf32>
!w = tensor<8x8xf32>
!table = tensor<?x4xf32>
!list = tensor<?xi32>
!pages = tensor<?xi32, #llm.rows<pages>>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>

// The rest of each recipe stays, a bias is reordered with its matrix, and values are left alone.
// CHECK: @q : tensor<8x8xf32> = [#llm.slice<"q" : bf16, count = 8, paired_head = 4>]
// CHECK: @q_bias : tensor<8xf32> = [#llm.slice<"q_bias" : f32, count = 8, paired_head = 4>]
// CHECK: @k : tensor<8x8xf32> = [#llm.slice<"kv" : f16, count = 8, first = 8, transposed = true, paired_head = 4>]
// CHECK: @v : tensor<8x8xf32> = [#llm.slice<"kv" : f16, count = 8, transposed = true>]
llm.weight @q : !w = [#llm.slice<"q" : bf16, count = 8>]
llm.weight @q_bias : tensor<8xf32> = [#llm.slice<"q_bias" : f32, count = 8>]
llm.weight @k : !w = [#llm.slice<"kv" : f16, count = 8, first = 8, transposed = true>]
llm.weight @v : !w = [#llm.slice<"kv" : f16, count = 8, transposed = true>]
llm.cache @kv group 0 : !kv

func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) -> !x {
  %wq = llm.ref @q : !w
  %bias = llm.ref @q_bias : tensor<8xf32>
  %wk = llm.ref @k : !w
  %wv = llm.ref @v : !w
  %cache = llm.ref @kv : !kv
  %product = llm.linear %x, %wq : (!x, !w) -> !x
  %q = llm.map "bias"(%product, %bias) : (!x, tensor<8xf32>) -> !x {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    llm.yield %sum
  }
  %k = llm.linear %x, %wk : (!x, !w) -> !x
  %v = llm.linear %x, %wv : (!x, !w) -> !x
  // CHECK-COUNT-2: llm.rope adjacent
  %turned_q = llm.rope halves %q, %table : !x, !table
  %turned_k = llm.rope halves %k, %table : !x, !table
  %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
  %full = llm.cache_write values %v, %keyed, %slots : !x, !kv, !list
  %y = llm.attention %turned_q, %full, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
  return %y : !x
}
