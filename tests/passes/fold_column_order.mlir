// RUN: ingot-opt %s --split-input-file --ingot-fold-column-order | FileCheck %s

// CHECK: @up : tensor<10x8xf32> = [#llm.slice<"up" : i4, count = 10, first = 8, order = "down">]
// CHECK: @bias : tensor<10xf32> = [#llm.slice<"bias" : f32, count = 10, order = "down">]
// CHECK-NOT: @order
// CHECK: %[[Y:.*]] = llm.map {{.*}} -> tensor<?x10xf32>
// CHECK-NOT: llm.select_columns
// CHECK: return %[[Y]]
!x = tensor<?x8xf32>
!padded = tensor<?x10xf32>
llm.weight @up : tensor<8x8xf32> = [#llm.slice<"up" : i4, count = 8, first = 8>]
llm.weight @bias : tensor<8xf32> = [#llm.slice<"bias" : f32, count = 8>]
llm.weight @order : tensor<10xi32> = [#llm.slice<"down" : i32, count = 10>]
func.func @folds(%x: !x) -> !padded {
  %up = llm.ref @up : tensor<8x8xf32>
  %bias = llm.ref @bias : tensor<8xf32>
  %order = llm.ref @order : tensor<10xi32>
  %product = llm.linear %x, %up : (!x, tensor<8x8xf32>) -> !x
  %y = llm.map "bias"(%product, %bias) : (!x, tensor<8xf32>) -> !x { ^bb0(%a: f32, %b: f32): %r = arith.addf %a, %b : f32 llm.yield %r }
  %ordered = llm.select_columns %y, %order : (!x, tensor<10xi32>) -> !padded
  return %ordered : !padded
}

// -----

// CHECK-LABEL: @has_another_reader
// CHECK: llm.select_columns
!x = tensor<?x8xf32>
!padded = tensor<?x10xf32>
llm.weight @up : tensor<8x8xf32> = [#llm.slice<"up" : i4, count = 8, first = 8>]
llm.weight @bias : tensor<8xf32> = [#llm.slice<"bias" : f32, count = 8>]
llm.weight @order : tensor<10xi32> = [#llm.slice<"down" : i32, count = 10>]
func.func @has_another_reader(%x: !x) -> (!padded, !x) {
  %up = llm.ref @up : tensor<8x8xf32>
  %bias = llm.ref @bias : tensor<8xf32>
  %order = llm.ref @order : tensor<10xi32>
  %product = llm.linear %x, %up : (!x, tensor<8x8xf32>) -> !x
  %y = llm.map "bias"(%product, %bias) : (!x, tensor<8xf32>) -> !x { ^bb0(%a: f32, %b: f32): %r = arith.addf %a, %b : f32 llm.yield %r }
  %ordered = llm.select_columns %y, %order : (!x, tensor<10xi32>) -> !padded
  return %ordered, %y : !padded, !x
}

// -----

// CHECK-LABEL: @passes_through_a_norm
// CHECK: llm.select_columns
!x = tensor<?x8xf32>
!padded = tensor<?x10xf32>
llm.weight @up : tensor<8x8xf32> = [#llm.slice<"up" : i4, count = 8, first = 8>]
llm.weight @bias : tensor<8xf32> = [#llm.slice<"bias" : f32, count = 8>]
llm.weight @order : tensor<10xi32> = [#llm.slice<"down" : i32, count = 10>]
func.func @passes_through_a_norm(%x: !x) -> !padded {
  %up = llm.ref @up : tensor<8x8xf32>
  %bias = llm.ref @bias : tensor<8xf32>
  %order = llm.ref @order : tensor<10xi32>
  %product = llm.linear %x, %up : (!x, tensor<8x8xf32>) -> !x
  %y = llm.rms_norm %product, %bias epsilon 0.25 : !x, tensor<8xf32>
  %ordered = llm.select_columns %y, %order : (!x, tensor<10xi32>) -> !padded
  return %ordered : !padded
}

// -----

// CHECK-LABEL: @has_addends
// CHECK: llm.select_columns
!x = tensor<?x8xf32>
!padded = tensor<?x10xf32>
llm.weight @up : tensor<8x8xf32> = [#llm.slice<"up" : i4, count = 8, first = 8, addends = 3>]
llm.weight @bias : tensor<8xf32> = [#llm.slice<"bias" : f32, count = 8>]
llm.weight @order : tensor<10xi32> = [#llm.slice<"down" : i32, count = 10>]
func.func @has_addends(%x: !x) -> !padded {
  %up = llm.ref @up : tensor<8x8xf32>
  %bias = llm.ref @bias : tensor<8xf32>
  %order = llm.ref @order : tensor<10xi32>
  %product = llm.linear %x, %up : (!x, tensor<8x8xf32>) -> !x
  %y = llm.map "bias"(%product, %bias) : (!x, tensor<8xf32>) -> !x { ^bb0(%a: f32, %b: f32): %r = arith.addf %a, %b : f32 llm.yield %r }
  %ordered = llm.select_columns %y, %order : (!x, tensor<10xi32>) -> !padded
  return %ordered : !padded
}
