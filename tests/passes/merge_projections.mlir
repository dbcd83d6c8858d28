// RUN: ingot-opt %s --pass-pipeline="builtin.module(builtin.module(ingot-merge-projections))" | FileCheck %s

!x = tensor<?x8xf32>
!w = tensor<8x8xf32>
!last = tensor<?x8xf32, #llm.rows<logit_rows>>
!f16 = tensor<8x8xf32, #llm.float<f16>>
!bf16 = tensor<8x8xf32, #llm.float<bf16>>

// Each part is padded to whole panels: 64 + 32 + 32 outputs.
// CHECK-LABEL: module @concatenates
// CHECK-NEXT: llm.weight @"layer.q.weight+k.weight+v.weight" : tensor<128x8xf32, #llm.float<f16>>
// CHECK-SAME:   = [#llm.slice<"q" : f16, count = 40, paired_head = 4>, #llm.slice<"k" : f32, count = 8>,
// CHECK-SAME:      #llm.slice<"v" : f16, count = 8, first = 8>] {{.*}}<concatenated by 32>
// CHECK-NEXT: func.func
// CHECK-NEXT:   %[[W:.*]] = llm.ref @"layer.q.weight+k.weight+v.weight"
// CHECK-NEXT:   %[[PRODUCT:.*]] = llm.linear %arg0, %[[W]] : {{.*}} -> tensor<?x128xf32>
// CHECK-NEXT:   %[[PARTS:.*]]:3 = llm.split %[[PRODUCT]] {{.*}}<concatenated by 32>
// CHECK-NEXT:   return %[[PARTS]]#0, %[[PARTS]]#1, %[[PARTS]]#2
module @concatenates {
  llm.weight @layer.q.weight : tensor<40x8xf32, #llm.float<f16>> = [#llm.slice<"q" : f16, count = 40, paired_head = 4>]
  llm.weight @layer.k.weight : !f16 = [#llm.slice<"k" : f32, count = 8>]
  llm.weight @layer.v.weight : !f16 = [#llm.slice<"v" : f16, count = 8, first = 8>]
  func.func @step(%x: !x) -> (tensor<?x40xf32>, !x, !x) {
    %wq = llm.ref @layer.q.weight : tensor<40x8xf32, #llm.float<f16>>
    %q = llm.linear %x, %wq : (!x, tensor<40x8xf32, #llm.float<f16>>) -> tensor<?x40xf32>
    %wk = llm.ref @layer.k.weight : !f16
    %k = llm.linear %x, %wk : (!x, !f16) -> !x
    %wv = llm.ref @layer.v.weight : !f16
    %v = llm.linear %x, %wv : (!x, !f16) -> !x
    return %q, %k, %v : tensor<?x40xf32>, !x, !x
  }
}

// CHECK-LABEL: module @interleaves_parts_that_meet
// CHECK-NEXT: llm.weight @"gate+up" : tensor<32x8xf32> = [{{.*}}"gate"{{.*}}"up"{{.*}}] {{.*}}<interleaved by 16>
// CHECK:      %[[PARTS:.*]]:2 = llm.split %{{.*}} <interleaved by 16>
// CHECK-NEXT: %[[ACTIVE:.*]] = llm.map "activation"(%[[PARTS]]#0)
// CHECK:      llm.map "gate"(%[[ACTIVE]], %[[PARTS]]#1)
module @interleaves_parts_that_meet {
  llm.weight @gate : !w = [#llm.slice<"gate" : f32, count = 8>]
  llm.weight @up : !w = [#llm.slice<"up" : f32, count = 8>]
  func.func @step(%x: !x) -> !x {
    %wg = llm.ref @gate : !w
    %gate = llm.linear %x, %wg : (!x, !w) -> !x
    %active = llm.map "activation"(%gate) : (!x) -> !x { ^bb0(%a: f32): llm.yield %a }
    %wu = llm.ref @up : !w
    %up = llm.linear %x, %wu : (!x, !w) -> !x
    %y = llm.map "gate"(%active, %up) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
    return %y : !x
  }
}

// CHECK-LABEL: module @follows_a_map_that_reads_a_part_twice
// CHECK: llm.split %{{.*}} <interleaved by 16>
module @follows_a_map_that_reads_a_part_twice {
  llm.weight @gate : !w = [#llm.slice<"gate" : f32, count = 8>]
  llm.weight @up : !w = [#llm.slice<"up" : f32, count = 8>]
  func.func @step(%x: !x) -> !x {
    %wg = llm.ref @gate : !w
    %gate = llm.linear %x, %wg : (!x, !w) -> !x
    %square = llm.map "square"(%gate, %gate) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
    %wu = llm.ref @up : !w
    %up = llm.linear %x, %wu : (!x, !w) -> !x
    %y = llm.map "gate"(%square, %up) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
    return %y : !x
  }
}

// CHECK-LABEL: module @concatenates_two_heads
// CHECK: llm.linear {{.*}} -> tensor<?x64xf32, #llm.rows<logit_rows>>
// CHECK-NEXT: llm.split %{{.*}} <concatenated by 32>
module @concatenates_two_heads {
  llm.weight @a : !w = [#llm.slice<"a" : f32, count = 8>]
  llm.weight @b : !w = [#llm.slice<"b" : f32, count = 8>]
  func.func @step(%x: !last) -> (!last, !last) {
    %wa = llm.ref @a : !w
    %wb = llm.ref @b : !w
    %a = llm.linear %x, %wa : (!last, !w) -> !last
    %b = llm.linear %x, %wb : (!last, !w) -> !last
    return %a, %b : !last, !last
  }
}

// CHECK-LABEL: module @merges_only_equal_encodings
// CHECK-NEXT: llm.weight @"a+c" : tensor<64x8xf32, #llm.float<f16>>
// CHECK-NEXT: llm.weight @b : tensor<8x8xf32, #llm.float<bf16>>
// CHECK:      %[[PARTS:.*]]:2 = llm.split
// CHECK-NEXT: %[[B:.*]] = llm.linear
// CHECK-NEXT: return %[[PARTS]]#0, %[[B]], %[[PARTS]]#1
module @merges_only_equal_encodings {
  llm.weight @a : !f16 = [#llm.slice<"a" : f16, count = 8>]
  llm.weight @b : !bf16 = [#llm.slice<"b" : bf16, count = 8>]
  llm.weight @c : !f16 = [#llm.slice<"c" : f16, count = 8>]
  func.func @step(%x: !x) -> (!x, !x, !x) {
    %wa = llm.ref @a : !f16
    %wb = llm.ref @b : !bf16
    %wc = llm.ref @c : !f16
    %a = llm.linear %x, %wa : (!x, !f16) -> !x
    %b = llm.linear %x, %wb : (!x, !bf16) -> !x
    %c = llm.linear %x, %wc : (!x, !f16) -> !x
    return %a, %b, %c : !x, !x, !x
  }
}

// CHECK-LABEL: module @declines_different_inputs
// CHECK-NOT: llm.split
module @declines_different_inputs {
  llm.weight @a : !w = [#llm.slice<"a" : f32, count = 8>]
  llm.weight @b : !w = [#llm.slice<"b" : f32, count = 8>]
  func.func @step(%x: !x, %y: !x) {
    %wa = llm.ref @a : !w
    %wb = llm.ref @b : !w
    %a = llm.linear %x, %wa : (!x, !w) -> !x
    %b = llm.linear %y, %wb : (!x, !w) -> !x
    return
  }
}

// Only @private could be merged, and it has no partner.
// CHECK-LABEL: module @declines_weights_that_it_does_not_own
// CHECK-NOT: llm.split
module @declines_weights_that_it_does_not_own {
  llm.weight @private : !w = [#llm.slice<"private" : f32, count = 8>]
  llm.weight @two_refs : !w = [#llm.slice<"two_refs" : f32, count = 8>]
  llm.weight @two_readers : !w = [#llm.slice<"two_readers" : f32, count = 8>]
  llm.weight @arranged : !w = [#llm.slice<"a" : f32, count = 4>, #llm.slice<"b" : f32, count = 4>] #llm.arrangement<concatenated by 4>
  func.func @step(%x: !x, %ids: tensor<?xi32>, %no_symbol: !w) {
    %private = llm.ref @private : !w
    %first_ref = llm.ref @two_refs : !w
    %second_ref = llm.ref @two_refs : !w
    %two_readers = llm.ref @two_readers : !w
    %arranged = llm.ref @arranged : !w
    %a = llm.linear %x, %private : (!x, !w) -> !x
    %b = llm.linear %x, %first_ref : (!x, !w) -> !x
    %c = llm.linear %x, %two_readers : (!x, !w) -> !x
    %d = llm.linear %x, %arranged : (!x, !w) -> !x
    %e = llm.linear %x, %no_symbol : (!x, !w) -> !x
    %f = llm.embed %ids, %second_ref : (tensor<?xi32>, !w) -> !x
    %g = llm.embed %ids, %two_readers : (tensor<?xi32>, !w) -> !x
    return
  }
}
