// RUN: ingot-opt %s --ingot-fuse=prologues=false | FileCheck %s

!x = tensor<?x8xf32>
!rows = tensor<?xi32, #llm.rows<logit_rows>>
!last = tensor<?x8xf32, #llm.rows<logit_rows>>

// What a prologue would have taken becomes one kernel. The epilogue still fuses.
// CHECK-LABEL: @head
// CHECK-NEXT: %[[NORMAL:.*]] = fused.rows
// CHECK-NEXT:   llm.select_rows
// CHECK-NEXT:   llm.rms_norm
// CHECK:      fused.matmul
// CHECK-NEXT:   fused.yield %[[NORMAL]]
// CHECK-NEXT: } epilogue {
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   llm.map "cap"
func.func @head(%x: !x, %rows: !rows, %gain: tensor<8xf32>, %w: tensor<8x8xf32>) -> !last {
  %last = llm.select_rows %x, %rows : (!x, !rows) -> !last
  %normal = llm.rms_norm %last, %gain epsilon 0.25 : !last, tensor<8xf32>
  %logits = llm.linear %normal, %w : (!last, tensor<8x8xf32>) -> !last
  %y = llm.map "cap"(%logits) : (!last) -> !last { ^bb0(%a: f32): llm.yield %a }
  return %y : !last
}
