// RUN: ingot-opt %s --verify-roundtrip | FileCheck %s
// RUN: ingot-opt %s --mlir-print-op-generic | ingot-opt | FileCheck %s

!x = tensor<?x8xf32>
!list = tensor<?xi32>
!rows = tensor<?xi32, #llm.rows<logit_rows>>
!logits = tensor<?x50xf32, #llm.rows<logit_rows>>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>
!pages = tensor<?xi32, #llm.rows<pages>>
!items = tensor<?xi32, #llm.rows<attention_items>>
!split = tensor<?xi32, #llm.rows<split_tokens>>
!partials = tensor<?x64xf32, #llm.rows<split_segments>>

// CHECK-LABEL: @matmul
// CHECK-NEXT: %0:2 = fused.matmul %arg2 : (tensor<64x8xf32>) -> (tensor<?x8xf32>, !llm.kv<{{.*}}>) prologue {
// CHECK-NEXT:   %[[NORMAL:.*]] = llm.rms_norm %arg0, %arg1
// CHECK-NEXT:   fused.yield %[[NORMAL]] : tensor<?x8xf32>
// CHECK-NEXT: } epilogue {
// CHECK-NEXT: ^bb0(%[[PRODUCT:.*]]: tensor<?x64xf32>):
// CHECK-NEXT:   %[[PARTS:.*]]:2 = llm.split %[[PRODUCT]]
// CHECK-NEXT:   %[[KEYED:.*]] = llm.cache_write keys %[[PARTS]]#1, %arg3, %arg4
// CHECK-NEXT:   fused.yield %[[PARTS]]#0, %[[KEYED]] : tensor<?x8xf32>, !llm.kv<
func.func @matmul(%x: !x, %gain: tensor<8xf32>, %w: tensor<64x8xf32>, %cache: !kv, %slots: !list) {
  %y:2 = fused.matmul %w : (tensor<64x8xf32>) -> (!x, !kv) prologue {
    %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, tensor<8xf32>
    fused.yield %normal : !x
  } epilogue {
  ^bb0(%product: tensor<?x64xf32>):
    %q, %k = llm.split %product <concatenated by 32> : (tensor<?x64xf32>) -> (!x, !x)
    %keyed = llm.cache_write keys %k, %cache, %slots : !x, !kv, !list
    fused.yield %q, %keyed : !x, !kv
  }
  return
}

// CHECK-LABEL: @matmul_that_stores_nothing
// CHECK-NEXT: fused.matmul %arg1 : (tensor<8x8xf32>) -> () prologue {
// CHECK:      ^bb0
// CHECK-NEXT:   fused.yield{{$}}
func.func @matmul_that_stores_nothing(%x: !x, %w: tensor<8x8xf32>) {
  fused.matmul %w : (tensor<8x8xf32>) -> () prologue {
    fused.yield %x : !x
  } epilogue {
  ^bb0(%product: !x):
    fused.yield
  }
  return
}

// CHECK-LABEL: @rows
// CHECK-NEXT: fused.rows : tensor<?x8xf32> {
// CHECK-NEXT:   %[[X:.*]] = llm.embed %arg0, %arg1
// CHECK-NEXT:   fused.yield %[[X]] : tensor<?x8xf32>
func.func @rows(%ids: !list, %table: tensor<50x8xf32>) {
  %y = fused.rows : !x {
    %x = llm.embed %ids, %table : (!list, tensor<50x8xf32>) -> !x
    fused.yield %x : !x
  }
  return
}

// CHECK-LABEL: @attention
// CHECK-NEXT: %[[Y:.*]], %[[PARTIALS:.*]] = fused.attention %arg0, %arg1, %arg2, %arg3, %arg4 scale 5.000000e-01
// CHECK-SAME:   -> (tensor<?x8xf32>, tensor<?x64xf32, #llm.rows<split_segments>>)
// CHECK-NEXT: fused.merge_attention %[[Y]], %[[PARTIALS]], %arg5 head_size 4 : ({{.*}}) -> tensor<?x8xf32>
func.func @attention(%q: !x, %cache: !kv, %pages: !pages, %positions: !list, %items: !items, %split: !split) {
  %y, %partials = fused.attention %q, %cache, %pages, %positions, %items scale 0.5
      : (!x, !kv, !pages, !list, !items) -> (!x, !partials)
  %merged = fused.merge_attention %y, %partials, %split head_size 4 : (!x, !partials, !split) -> !x
  return
}

// A kernel yields f32, and rounds as it stores.
// CHECK-LABEL: @rounded
// CHECK-NEXT: %[[X:.*]] = fused.rows : tensor<?x8xbf16> {
// CHECK-NEXT:   fused.yield %arg0 : tensor<?x8xf32>
// CHECK:      fused.matmul %arg1 : (tensor<8x8xf32>) -> tensor<?x8xf16> prologue {
// CHECK-NEXT:   fused.yield %[[X]] : tensor<?x8xbf16>
func.func @rounded(%x: !x, %w: tensor<8x8xf32>) {
  %rounded = fused.rows : tensor<?x8xbf16> {
    fused.yield %x : !x
  }
  %y = fused.matmul %w : (tensor<8x8xf32>) -> tensor<?x8xf16> prologue {
    fused.yield %rounded : tensor<?x8xbf16>
  } epilogue {
  ^bb0(%product: !x):
    fused.yield %product : !x
  }
  return
}

// CHECK-LABEL: @sample
// CHECK-NEXT: fused.sample %arg0, %arg1 : ({{.*}}) -> tensor<?x1xf32, #llm.rows<logit_rows>>
func.func @sample(%logits: !logits, %settings: !rows) {
  %ids = fused.sample %logits, %settings : (!logits, !rows) -> tensor<?x1xf32, #llm.rows<logit_rows>>
  return
}
