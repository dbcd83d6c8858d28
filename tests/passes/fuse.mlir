// RUN: ingot-opt %s --ingot-fuse | FileCheck %s
// A second run finds nothing left to do.
// RUN: ingot-opt %s --ingot-fuse --ingot-fuse | FileCheck %s

// Fusion never looks into a map, so the formulas here only pass an element on.

!x = tensor<?x8xf32>
!w = tensor<8x8xf32>
!vector = tensor<8xf32>
!list = tensor<?xi32>
!rows = tensor<?xi32, #llm.rows<logit_rows>>
!last = tensor<?x8xf32, #llm.rows<logit_rows>>
!pages = tensor<?xi32, #llm.rows<pages>>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>

llm.weight @bias : !vector = [#llm.slice<"bias" : f32, count = 8>]

// CHECK-LABEL: @bare_linear
// CHECK-NEXT: %[[Y:.*]] = fused.matmul %arg1
// CHECK-NEXT:   fused.yield %arg0
// CHECK-NEXT: } epilogue {
// CHECK-NEXT: ^bb0(%[[PRODUCT:.*]]: tensor<?x8xf32>):
// CHECK-NEXT:   fused.yield %[[PRODUCT]]
// CHECK-NEXT: }
// CHECK-NEXT: return %[[Y]]
func.func @bare_linear(%x: !x, %w: !w) -> !x {
  %y = llm.linear %x, %w : (!x, !w) -> !x
  return %y : !x
}

// CHECK-LABEL: @prologue_takes_a_chain
// CHECK-NEXT: fused.matmul
// CHECK-NEXT:   %[[X:.*]] = llm.embed
// CHECK-NEXT:   %[[NORMAL:.*]] = llm.layer_norm %[[X]]
// CHECK-NEXT:   fused.yield %[[NORMAL]]
// CHECK-NEXT: } epilogue {
func.func @prologue_takes_a_chain(%ids: !list, %gain: !vector, %w: !w) -> !x {
  %x = llm.embed %ids, %w : (!list, !w) -> !x
  %normal = llm.layer_norm %x, %gain epsilon 0.25 : !x, !vector
  %y = llm.linear %normal, %w : (!x, !w) -> !x
  return %y : !x
}

// CHECK-LABEL: @prologue_leaves_a_norm_with_two_readers
// CHECK-NEXT: %[[NORMAL:.*]] = fused.rows
// CHECK-NEXT:   llm.rms_norm
// CHECK:      fused.matmul %arg2
// CHECK-NEXT:   fused.yield %[[NORMAL]]
// CHECK:      fused.matmul %arg3
// CHECK-NEXT:   fused.yield %[[NORMAL]]
func.func @prologue_leaves_a_norm_with_two_readers(%x: !x, %gain: !vector, %wa: !w, %wb: !w) -> (!x, !x) {
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !vector
  %a = llm.linear %normal, %wa : (!x, !w) -> !x
  %b = llm.linear %normal, %wb : (!x, !w) -> !x
  return %a, %b : !x, !x
}

// CHECK-LABEL: @prologue_selects_from_stored_rows
// CHECK-NEXT: %[[NORMAL:.*]] = fused.rows
// CHECK-NEXT:   llm.rms_norm
// CHECK:      fused.matmul
// CHECK-NEXT:   %[[LAST:.*]] = llm.select_rows %[[NORMAL]]
// CHECK-NEXT:   fused.yield %[[LAST]]
func.func @prologue_selects_from_stored_rows(%x: !x, %gain: !vector, %rows: !rows, %w: !w) -> !last {
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !vector
  %last = llm.select_rows %normal, %rows : (!x, !rows) -> !last
  %y = llm.linear %last, %w : (!last, !w) -> !last
  return %y : !last
}

// The bias is named after the linear, but is there from the start.
// CHECK-LABEL: @epilogue_takes_bias_and_residual
// CHECK-NEXT: %[[BIAS:.*]] = llm.ref @bias
// CHECK-NEXT: %[[Y:.*]] = fused.matmul
// CHECK:      ^bb0(%[[PRODUCT:.*]]: tensor<?x8xf32>):
// CHECK-NEXT:   %[[BIASED:.*]] = llm.map "bias"(%[[PRODUCT]], %[[BIAS]])
// CHECK:        %[[SUM:.*]] = llm.map "residual"(%arg0, %[[BIASED]])
// CHECK:        fused.yield %[[SUM]] :
// CHECK-NEXT: }
// CHECK-NEXT: return %[[Y]]
func.func @epilogue_takes_bias_and_residual(%x: !x, %w: !w) -> !x {
  %product = llm.linear %x, %w : (!x, !w) -> !x
  %bias = llm.ref @bias : !vector
  %biased = llm.map "bias"(%product, %bias) : (!x, !vector) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
  %y = llm.map "residual"(%x, %biased) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
  return %y : !x
}

// CHECK-LABEL: @epilogue_stores_what_others_read
// CHECK-NEXT: %[[Y:.*]]:2 = fused.matmul
// CHECK:      ^bb0(%[[PRODUCT:.*]]: tensor<?x8xf32>):
// CHECK-NEXT:   %[[SQUARE:.*]] = llm.map "square"(%[[PRODUCT]], %[[PRODUCT]])
// CHECK:        fused.yield %[[PRODUCT]], %[[SQUARE]] :
// CHECK-NEXT: }
// CHECK-NEXT: return %[[Y]]#1, %[[Y]]#0
func.func @epilogue_stores_what_others_read(%x: !x, %w: !w) -> (!x, !x) {
  %product = llm.linear %x, %w : (!x, !w) -> !x
  %square = llm.map "square"(%product, %product) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
  return %square, %product : !x, !x
}

// CHECK-LABEL: @epilogue_rotates_and_writes_the_cache
// CHECK-NEXT: %[[SLOTS:.*]] = llm.input cache_slots
// CHECK-NEXT: %[[Y:.*]]:2 = fused.matmul
// CHECK:        %[[PARTS:.*]]:3 = llm.split
// CHECK-NEXT:   %[[Q:.*]] = llm.rope adjacent %[[PARTS]]#0, %arg2
// CHECK-NEXT:   %[[K:.*]] = llm.rope adjacent %[[PARTS]]#1, %arg2
// CHECK-NEXT:   %[[KEYED:.*]] = llm.cache_write keys %[[K]], %arg3, %[[SLOTS]]
// CHECK-NEXT:   %[[FULL:.*]] = llm.cache_write values %[[PARTS]]#2, %[[KEYED]], %[[SLOTS]]
// CHECK-NEXT:   fused.yield %[[Q]], %[[FULL]] :
// CHECK-NEXT: }
// CHECK-NEXT: return %[[Y]]#0, %[[Y]]#1
func.func @epilogue_rotates_and_writes_the_cache(%x: !x, %w: tensor<96x8xf32>, %table: tensor<?x4xf32>,
                                                 %cache: !kv) -> (!x, !kv) {
  %product = llm.linear %x, %w : (!x, tensor<96x8xf32>) -> tensor<?x96xf32>
  %q, %k, %v = llm.split %product <concatenated by 32> : (tensor<?x96xf32>) -> (!x, !x, !x)
  %turned_q = llm.rope adjacent %q, %table : !x, tensor<?x4xf32>
  %turned_k = llm.rope adjacent %k, %table : !x, tensor<?x4xf32>
  %slots = llm.input cache_slots : !list
  %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
  %full = llm.cache_write values %v, %keyed, %slots : !x, !kv, !list
  return %turned_q, %full : !x, !kv
}

// CHECK-LABEL: @epilogue_mixes_interleaved_parts
// CHECK:        %[[PARTS:.*]]:2 = llm.split
// CHECK-NEXT:   %[[GATED:.*]] = llm.map "gate"(%[[PARTS]]#0, %[[PARTS]]#1)
// CHECK:        fused.yield %[[GATED]] :
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @epilogue_mixes_interleaved_parts(%x: !x, %w: tensor<32x8xf32>) -> !x {
  %product = llm.linear %x, %w : (!x, tensor<32x8xf32>) -> tensor<?x32xf32>
  %gate, %up = llm.split %product <interleaved by 16> : (tensor<?x32xf32>) -> (!x, !x)
  %y = llm.map "gate"(%gate, %up) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
  return %y : !x
}

// Concatenated parts are in different panels, so no task sees both.
// CHECK-LABEL: @epilogue_leaves_a_mix_of_concatenated_parts
// CHECK-NEXT: %[[STORED:.*]]:2 = fused.matmul
// CHECK:        %[[PARTS:.*]]:2 = llm.split
// CHECK-NEXT:   fused.yield %[[PARTS]]#0, %[[PARTS]]#1
// CHECK-NEXT: }
// CHECK-NEXT: fused.rows
// CHECK-NEXT:   llm.map "gate"(%[[STORED]]#0, %[[STORED]]#1)
func.func @epilogue_leaves_a_mix_of_concatenated_parts(%x: !x, %w: tensor<64x8xf32>) -> !x {
  %product = llm.linear %x, %w : (!x, tensor<64x8xf32>) -> tensor<?x64xf32>
  %gate, %up = llm.split %product <concatenated by 32> : (tensor<?x64xf32>) -> (!x, !x)
  %y = llm.map "gate"(%gate, %up) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
  return %y : !x
}

// CHECK-LABEL: @parallel_branches_meet_in_the_later_epilogue
// CHECK-NEXT: %[[FIRST:.*]] = fused.matmul %arg1
// CHECK-NOT:    llm.map
// CHECK:      fused.matmul %arg2
// CHECK:      ^bb0(%[[SECOND:.*]]: tensor<?x8xf32>):
// CHECK-NEXT:   llm.map "sum"(%[[FIRST]], %[[SECOND]])
func.func @parallel_branches_meet_in_the_later_epilogue(%x: !x, %wa: !w, %wb: !w) -> !x {
  %first = llm.linear %x, %wa : (!x, !w) -> !x
  %second = llm.linear %x, %wb : (!x, !w) -> !x
  %y = llm.map "sum"(%first, %second) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
  return %y : !x
}

// An epilogue computes the map once; the second matmul's prologue would, once for each thread.
// CHECK-LABEL: @map_and_norm_between_two_matmuls
// CHECK-NEXT: %[[ACTIVE:.*]] = fused.matmul
// CHECK:      } epilogue {
// CHECK:        llm.map "activation"
// CHECK:      fused.matmul
// CHECK-NEXT:   llm.rms_norm %[[ACTIVE]]
func.func @map_and_norm_between_two_matmuls(%x: !x, %w: !w, %gain: !vector) -> !x {
  %hidden = llm.linear %x, %w : (!x, !w) -> !x
  %active = llm.map "activation"(%hidden) : (!x) -> !x { ^bb0(%a: f32): llm.yield %a }
  %normal = llm.rms_norm %active, %gain epsilon 0.25 : !x, !vector
  %y = llm.linear %normal, %w : (!x, !w) -> !x
  return %y : !x
}

// CHECK-LABEL: @epilogue_leaves_a_rope_whose_table_is_the_product
// CHECK-NEXT: %[[TABLE:.*]] = fused.matmul
// CHECK:      fused.rows
// CHECK-NEXT:   llm.rope adjacent %arg0, %[[TABLE]]
func.func @epilogue_leaves_a_rope_whose_table_is_the_product(%x: !x, %w: !w) -> !x {
  %table = llm.linear %x, %w : (!x, !w) -> !x
  %y = llm.rope adjacent %x, %table : !x, !x
  return %y : !x
}

// CHECK-LABEL: @rows_take_their_private_producers
// CHECK-NEXT: %[[Y:.*]] = fused.rows
// CHECK-NEXT:   %[[TOKENS:.*]] = llm.embed %arg0
// CHECK-NEXT:   %[[PLACES:.*]] = llm.embed %arg1
// CHECK-NEXT:   %[[SUM:.*]] = llm.map "sum"(%[[TOKENS]], %[[PLACES]])
// CHECK:        fused.yield %[[SUM]]
// CHECK-NEXT: }
// CHECK-NEXT: return %[[Y]]
func.func @rows_take_their_private_producers(%ids: !list, %positions: !list, %w: !w) -> !x {
  %tokens = llm.embed %ids, %w : (!list, !w) -> !x
  %places = llm.embed %positions, %w : (!list, !w) -> !x
  %y = llm.map "sum"(%tokens, %places) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
  return %y : !x
}

// CHECK-LABEL: @rows_select_from_stored_rows
// CHECK-NEXT: %[[X:.*]] = fused.rows
// CHECK-NEXT:   llm.embed
// CHECK:      fused.rows
// CHECK-NEXT:   llm.select_rows %[[X]]
func.func @rows_select_from_stored_rows(%ids: !list, %w: !w, %rows: !rows) -> !last {
  %x = llm.embed %ids, %w : (!list, !w) -> !x
  %last = llm.select_rows %x, %rows : (!x, !rows) -> !last
  return %last : !last
}

// CHECK-LABEL: @cache_writes_without_a_matmul
// CHECK-NEXT: %[[KEYED:.*]] = fused.rows : !llm.kv
// CHECK-NEXT:   %[[NORMAL:.*]] = llm.rms_norm
// CHECK-NEXT:   llm.cache_write keys %[[NORMAL]], %arg2
// CHECK:      fused.rows : !llm.kv
// CHECK-NEXT:   llm.cache_write values %arg0, %[[KEYED]]
func.func @cache_writes_without_a_matmul(%x: !x, %gain: !vector, %cache: !kv, %slots: !list) -> !kv {
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !vector
  %keyed = llm.cache_write keys %normal, %cache, %slots : !x, !kv, !list
  %full = llm.cache_write values %x, %keyed, %slots : !x, !kv, !list
  return %full : !kv
}

// Each of the two heads has 32 floats of state.
// CHECK-LABEL: @attention_gains_a_merge
// CHECK-DAG:  %[[ITEMS:.*]] = llm.input attention_items
// CHECK-DAG:  %[[SPLIT:.*]] = llm.input split_tokens
// CHECK:      %[[WHOLE:.*]], %[[PARTIALS:.*]] = fused.attention %arg0, %arg1, %arg2, %arg3, %[[ITEMS]] scale 5.000000e-01
// CHECK-SAME:   -> (tensor<?x8xf32>, tensor<?x64xf32, #llm.rows<split_segments>>)
// CHECK-NEXT: %[[MERGED:.*]] = fused.merge_attention %[[WHOLE]], %[[PARTIALS]], %[[SPLIT]] head_size 4
// CHECK-NEXT: fused.rows
// CHECK-NEXT:   llm.map "after"(%[[MERGED]])
func.func @attention_gains_a_merge(%q: !x, %cache: !kv, %pages: !pages, %positions: !list) -> !x {
  %mixed = llm.attention %q, %cache, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
  %y = llm.map "after"(%mixed) : (!x) -> !x { ^bb0(%a: f32): llm.yield %a }
  return %y : !x
}

// CHECK-LABEL: @rows_turn_by_stored_rotations
// CHECK-NEXT: %[[TABLE:.*]] = fused.rows
// CHECK-NEXT:   llm.rotations
// CHECK:      fused.rows
// CHECK-NEXT:   %[[X:.*]] = llm.embed
// CHECK-NEXT:   llm.rope adjacent %[[X]], %[[TABLE]]
func.func @rows_turn_by_stored_rotations(%ids: !list, %positions: !list, %w: !w) -> !x {
  %x = llm.embed %ids, %w : (!list, !w) -> !x
  %table = llm.rotations %positions [1.0, 0.5] : (!list) -> tensor<?x4xf32>
  %y = llm.rope adjacent %x, %table : !x, tensor<?x4xf32>
  return %y : !x
}

// CHECK-LABEL: @dead_ops_are_removed
// CHECK-NEXT: return %arg0
func.func @dead_ops_are_removed(%x: !x, %w: !w) -> !x {
  %stray = arith.constant 1.0 : f32
  %gain = llm.ref @bias : !vector
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !vector
  %y = llm.linear %normal, %w : (!x, !w) -> !x
  return %x : !x
}

// Later steps read the cache, so its write is not dead.
// CHECK-LABEL: @unread_cache_write_stays
// CHECK-NEXT: fused.matmul %arg1 : (tensor<8x8xf32>) -> !llm.kv
// CHECK:        %[[KEYED:.*]] = llm.cache_write
// CHECK-NEXT:   fused.yield %[[KEYED]]
func.func @unread_cache_write_stays(%x: !x, %w: !w, %cache: !kv, %slots: !list) {
  %k = llm.linear %x, %w : (!x, !w) -> !x
  %keyed = llm.cache_write keys %k, %cache, %slots : !x, !kv, !list
  return
}
