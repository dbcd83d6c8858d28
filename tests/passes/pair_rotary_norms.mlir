// RUN: ingot-opt %s --ingot-pair-rotary | FileCheck %s

!x = tensor<?x8xf32>
!w = tensor<8x8xf32>
!table = tensor<?x8xf32>
!list = tensor<?xi32>
!pages = tensor<?xi32, #llm.rows<pages>>
!kv = !llm.kv<heads = 1, head_size = 8, storage = f16>

// A norm's gain is reordered with its matrix, and only the columns that turn are.
// CHECK: @q {{.*}} paired_head = 8, pairs = 3>
// CHECK: @gain {{.*}} paired_head = 8, pairs = 3>
// CHECK: @k {{.*}} paired_head = 8, pairs = 3>
llm.weight @q : !w = [#llm.slice<"q" : f16, count = 8>]
llm.weight @gain : tensor<8xf32> = [#llm.slice<"gain" : f32, count = 8>]
llm.weight @k : !w = [#llm.slice<"k" : f16, count = 8>]
llm.cache @kv group 0 : !kv

func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) -> !x {
  %wq = llm.ref @q : !w
  %gain = llm.ref @gain : tensor<8xf32>
  %wk = llm.ref @k : !w
  %cache = llm.ref @kv : !kv
  %product = llm.linear %x, %wq : (!x, !w) -> !x
  %q = llm.rms_norm %product, %gain epsilon 0.25 : !x, tensor<8xf32>
  %k = llm.linear %x, %wk : (!x, !w) -> !x
  // CHECK-COUNT-2: llm.rope adjacent %{{[a-z0-9]+}}, %{{[a-z0-9]+}} :
  %turned_q = llm.rope halves %q, %table pairs 3 : !x, !table
  %turned_k = llm.rope halves %k, %table pairs 3 : !x, !table
  %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
  %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 cap 50.0 : !x, !kv, !pages, !list
  return %y : !x
}
