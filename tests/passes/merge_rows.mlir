// RUN: ingot-opt %s --ingot-fuse=prologues=false --ingot-merge-rows | FileCheck %s

!x = tensor<?x8xf32>
!gain = tensor<8xf32>
!order = tensor<8xi32>
!list = tensor<?xi32>
!kv = !llm.kv<heads = 2, head_size = 4, storage = i8>

// What only the merged kernel reads is no longer stored.
// CHECK-LABEL: @one_norm_in_two_orders
// CHECK: %{{.*}}:2 = fused.rows
// CHECK-NEXT: %[[NORMAL:.*]] = llm.rms_norm
// CHECK-COUNT-2: llm.select_columns %[[NORMAL]]
// CHECK-NOT: fused.rows
func.func @one_norm_in_two_orders(%x: !x, %gain: !gain, %first: !order, %second: !order) -> (!x, !x) {
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !gain
  %a = llm.select_columns %normal, %first : (!x, !order) -> !x
  %b = llm.select_columns %normal, %second : (!x, !order) -> !x
  return %a, %b : !x, !x
}

// CHECK-LABEL: @both_writes_of_a_cache
// CHECK: fused.rows : !llm.kv
// CHECK-NEXT: llm.cache_write keys
// CHECK-NEXT: llm.cache_write values
// CHECK-NOT: fused.rows
func.func @both_writes_of_a_cache(%x: !x, %cache: !kv, %slots: !list) {
  %keyed = llm.cache_write keys %x, %cache, %slots : !x, !kv, !list
  %full = llm.cache_write values %x, %keyed, %slots : !x, !kv, !list
  return
}

// CHECK-LABEL: @rotations_stay_in_memory
// CHECK-COUNT-2: fused.rows
func.func @rotations_stay_in_memory(%x: !x, %positions: !list) -> !x {
  %table = llm.rotations %positions [1.0, 0.5] : (!list) -> tensor<?x4xf32>
  %y = llm.rope adjacent %x, %table : !x, tensor<?x4xf32>
  return %y : !x
}

// CHECK-LABEL: @a_lookup_gives_columns_only_in_order
// CHECK-COUNT-2: fused.rows
func.func @a_lookup_gives_columns_only_in_order(%ids: !list, %table: tensor<8x8xf32>, %order: !order) -> !x {
  %x = llm.embed %ids, %table : (!list, tensor<8x8xf32>) -> !x
  %y = llm.select_columns %x, %order : (!x, !order) -> !x
  return %y : !x
}

// CHECK-LABEL: @other_rows
// CHECK-COUNT-2: fused.rows
!last = tensor<?x8xf32, #llm.rows<logit_rows>>
func.func @other_rows(%x: !x, %last: !last, %gain: !gain) -> (!x, !last) {
  %a = llm.rms_norm %x, %gain epsilon 0.25 : !x, !gain
  %b = llm.rms_norm %last, %gain epsilon 0.25 : !last, !gain
  return %a, %b : !x, !last
}
