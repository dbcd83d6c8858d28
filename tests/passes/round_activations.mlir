// RUN: ingot-opt %s --ingot-fuse=prologues=false --ingot-round-activations \
// RUN:   | FileCheck %s --check-prefixes=CHECK,NARROW -DTYPE=f16
// RUN: ingot-opt %s --ingot-fuse=prologues=false --ingot-round-activations=wide-range=true \
// RUN:   | FileCheck %s --check-prefixes=CHECK,WIDE -DTYPE=bf16

!x = tensor<?x8xf32>
!vector = tensor<8xf32>
!list = tensor<?xi32>
!f16 = tensor<8x8xf32, #llm.float<f16>>
!bf16 = tensor<8x8xf32, #llm.float<bf16>>
!int4 = tensor<8x8xf32, #llm.affine<bits = 4, group = 32>>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>
!pages = tensor<?xi32, #llm.rows<pages>>

// The weights that a value meets decide its type.
// CHECK-LABEL: @chain
// CHECK: fused.rows : tensor<?x8x[[TYPE]]>
// CHECK: fused.matmul {{.*}} -> tensor<?x8xbf16> prologue
// CHECK: fused.matmul {{.*}} -> tensor<?x8x[[TYPE]]> prologue
// CHECK: fused.matmul {{.*}} -> tensor<?x8xf32> prologue
func.func @chain(%x: !x, %gain: !vector, %wa: !f16, %wb: !bf16, %wc: !int4) -> !x {
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !vector
  %a = llm.linear %normal, %wa : (!x, !f16) -> !x
  %b = llm.linear %a, %wb : (!x, !bf16) -> !x
  %c = llm.linear %b, %wc : (!x, !int4) -> !x
  return %c : !x
}

// CHECK-LABEL: @attention_and_its_merge
// CHECK: fused.attention {{.*}} -> (tensor<?x8x[[TYPE]]>, tensor<?x64xf32,
// CHECK: fused.merge_attention {{.*}} -> tensor<?x8x[[TYPE]]>
func.func @attention_and_its_merge(%q: !x, %cache: !kv, %pages: !pages, %positions: !list, %w: !f16) -> !x {
  %mixed = llm.attention %q, %cache, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
  %y = llm.linear %mixed, %w : (!x, !f16) -> !x
  return %y : !x
}

// CHECK-LABEL: @two_readers_must_agree
// NARROW: fused.rows : tensor<?x8xf32>
// WIDE:   fused.rows : tensor<?x8xbf16>
func.func @two_readers_must_agree(%x: !x, %gain: !vector, %wa: !f16, %wb: !bf16) -> (!x, !x) {
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !vector
  %a = llm.linear %normal, %wa : (!x, !f16) -> !x
  %b = llm.linear %normal, %wb : (!x, !bf16) -> !x
  return %a, %b : !x, !x
}

// CHECK-LABEL: @declines_a_residual
// CHECK: fused.rows : tensor<?x8xf32>
func.func @declines_a_residual(%x: !x, %gain: !vector, %w: !f16) -> !x {
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !vector
  %product = llm.linear %normal, %w : (!x, !f16) -> !x
  %y = llm.map "residual"(%normal, %product) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %a }
  return %y : !x
}

// CHECK-LABEL: @declines_an_output
// CHECK: fused.rows : tensor<?x8xf32>
func.func @declines_an_output(%x: !x, %gain: !vector, %w: !f16) -> (!x, !x) {
  %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, !vector
  %y = llm.linear %normal, %w : (!x, !f16) -> !x
  return %normal, %y : !x, !x
}

// CHECK-LABEL: @declines_an_argument
// CHECK-SAME: (%arg0: tensor<?x8xf32>,
func.func @declines_an_argument(%x: !x, %w: !f16) -> !x {
  %y = llm.linear %x, %w : (!x, !f16) -> !x
  return %y : !x
}
