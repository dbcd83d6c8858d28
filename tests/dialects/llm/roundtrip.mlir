// RUN: ingot-opt %s --verify-roundtrip | FileCheck %s
// RUN: ingot-opt %s --mlir-print-op-generic | ingot-opt | FileCheck %s

!x = tensor<?x8xf32>
!list = tensor<?xi32>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>

// CHECK: llm.limits = #llm.limits<context_tokens = 256, batch = 2, step_tokens = 8, page_tokens = 16>
module attributes {llm.limits = #llm.limits<context_tokens = 256, batch = 2, step_tokens = 8, page_tokens = 16>} {

// CHECK: llm.weight @vector : tensor<8xf32> = [#llm.slice<"norm.weight" : bf16, count = 8>]{{$}}
llm.weight @vector : tensor<8xf32> = [#llm.slice<"norm.weight" : bf16, count = 8>]

// CHECK: llm.weight @sliced : tensor<8x4xf32, #llm.float<f16>>
// CHECK-SAME: = [#llm.slice<"qkv" : f32, count = 8, first = 16, transposed = true, paired_head = 4>]
llm.weight @sliced : tensor<8x4xf32, #llm.float<f16>>
    = [#llm.slice<"qkv" : f32, count = 8, first = 16, transposed = true, paired_head = 4>]

// CHECK: llm.weight @quantized : tensor<8x4xf32, #llm.affine<bits = 4, group = 32>>
llm.weight @quantized : tensor<8x4xf32, #llm.affine<bits = 4, group = 32>> = [#llm.slice<"w" : f16, count = 8>]

// CHECK: llm.weight @concatenated : tensor<96x4xf32>
// CHECK-SAME: = [#llm.slice<"q" : f16, count = 33>, #llm.slice<"k" : f16, count = 8>] #llm.arrangement<concatenated by 32>
llm.weight @concatenated : tensor<96x4xf32>
    = [#llm.slice<"q" : f16, count = 33>, #llm.slice<"k" : f16, count = 8>] #llm.arrangement<concatenated by 32>

// CHECK: llm.weight @interleaved : tensor<64x4xf32>
// CHECK-SAME: = [#llm.slice<"gate" : f16, count = 17>, #llm.slice<"up" : f16, count = 17>] #llm.arrangement<interleaved by 16>
llm.weight @interleaved : tensor<64x4xf32>
    = [#llm.slice<"gate" : f16, count = 17>, #llm.slice<"up" : f16, count = 17>] #llm.arrangement<interleaved by 16>

// CHECK: llm.cache @kv group 1 : !llm.kv<heads = 2, head_size = 4, storage = f16>
llm.cache @kv group 1 : !kv

// CHECK-LABEL: @sources
func.func @sources() {
  // CHECK-NEXT: llm.ref @vector : tensor<8xf32>
  %vector = llm.ref @vector : tensor<8xf32>
  // CHECK-NEXT: llm.ref @kv : !llm.kv<heads = 2, head_size = 4, storage = f16>
  %cache = llm.ref @kv : !kv
  // CHECK-NEXT: llm.input token_ids : tensor<?xi32>
  %ids = llm.input token_ids : !list
  // CHECK-NEXT: llm.input positions : tensor<?xi32>
  %positions = llm.input positions : !list
  // CHECK-NEXT: llm.input logit_rows : tensor<?xi32, #llm.rows<logit_rows>>
  %rows = llm.input logit_rows : tensor<?xi32, #llm.rows<logit_rows>>
  // CHECK-NEXT: llm.input cache_slots group 1 : tensor<?xi32>
  %slots = llm.input cache_slots group 1 : !list
  // CHECK-NEXT: llm.input page_tables group 1 : tensor<?xi32, #llm.rows<pages>>
  %pages = llm.input page_tables group 1 : tensor<?xi32, #llm.rows<pages>>
  // CHECK-NEXT: llm.input attention_items : tensor<?xi32, #llm.rows<attention_items>>
  %items = llm.input attention_items : tensor<?xi32, #llm.rows<attention_items>>
  // CHECK-NEXT: llm.input split_tokens : tensor<?xi32, #llm.rows<split_tokens>>
  %split = llm.input split_tokens : tensor<?xi32, #llm.rows<split_tokens>>
  // CHECK-NEXT: llm.input sampling : tensor<?xi32, #llm.rows<logit_rows>>
  %settings = llm.input sampling : tensor<?xi32, #llm.rows<logit_rows>>
  return
}

// CHECK-LABEL: @lookups
func.func @lookups(%ids: !list, %table: tensor<50x8xf32>, %rows: tensor<?xi32, #llm.rows<logit_rows>>) {
  // CHECK-NEXT: %0 = llm.embed %arg0, %arg1 : (tensor<?xi32>, tensor<50x8xf32>) -> tensor<?x8xf32>
  %x = llm.embed %ids, %table : (!list, tensor<50x8xf32>) -> !x
  // CHECK-NEXT: llm.select_rows %0, %arg2 : ({{.*}}) -> tensor<?x8xf32, #llm.rows<logit_rows>>
  %last = llm.select_rows %x, %rows
      : (!x, tensor<?xi32, #llm.rows<logit_rows>>) -> tensor<?x8xf32, #llm.rows<logit_rows>>
  return
}

// CHECK-LABEL: @norms
func.func @norms(%x: !x, %gain: tensor<8xf32>, %bias: tensor<8xf32>) {
  // CHECK-NEXT: llm.rms_norm %arg0, %arg1 epsilon 2.500000e-01 : tensor<?x8xf32>, tensor<8xf32>
  %rms = llm.rms_norm %x, %gain epsilon 0.25 : !x, tensor<8xf32>
  // CHECK-NEXT: llm.layer_norm %arg0, %arg1 epsilon 2.500000e-01 : tensor<?x8xf32>, tensor<8xf32>{{$}}
  %plain = llm.layer_norm %x, %gain epsilon 0.25 : !x, tensor<8xf32>
  // CHECK-NEXT: llm.layer_norm %arg0, %arg1, %arg2 epsilon 2.500000e-01 : tensor<?x8xf32>, tensor<8xf32>, tensor<8xf32>
  %biased = llm.layer_norm %x, %gain, %bias epsilon 0.25 : !x, tensor<8xf32>, tensor<8xf32>
  return
}

// CHECK-LABEL: @projection
func.func @projection(%x: !x, %w: tensor<64x8xf32>) {
  // CHECK-NEXT: %0 = llm.linear %arg0, %arg1 : (tensor<?x8xf32>, tensor<64x8xf32>) -> tensor<?x64xf32>
  %y = llm.linear %x, %w : (!x, tensor<64x8xf32>) -> tensor<?x64xf32>
  // CHECK-NEXT: llm.split %0 <concatenated by 32> : (tensor<?x64xf32>) -> (tensor<?x20xf32>, tensor<?x8xf32>)
  %parts:2 = llm.split %y <concatenated by 32> : (tensor<?x64xf32>) -> (tensor<?x20xf32>, !x)
  // CHECK-NEXT: llm.split %0 <interleaved by 16> : (tensor<?x64xf32>) -> (tensor<?x20xf32>, tensor<?x20xf32>)
  %pair:2 = llm.split %y <interleaved by 16> : (tensor<?x64xf32>) -> (tensor<?x20xf32>, tensor<?x20xf32>)
  return
}

// CHECK-LABEL: @map
func.func @map(%x: !x, %bias: tensor<8xf32>) {
  // CHECK-NEXT: llm.map "softplus"(%arg0, %arg1) : (tensor<?x8xf32>, tensor<8xf32>) -> tensor<?x8xf32> {
  // CHECK-NEXT: ^bb0(%[[A:.*]]: f32, %[[B:.*]]: f32):
  // CHECK-NEXT:   %[[SUM:.*]] = arith.addf %[[A]], %[[B]]
  // CHECK-NEXT:   %[[EXP:.*]] = math.exp %[[SUM]]
  // CHECK-NEXT:   %[[RESULT:.*]] = math.log1p %[[EXP]]
  // CHECK-NEXT:   llm.yield %[[RESULT]]
  %y = llm.map "softplus"(%x, %bias) : (!x, tensor<8xf32>) -> !x {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    %exp = math.exp %sum : f32
    %result = math.log1p %exp : f32
    llm.yield %result
  }
  return
}

// CHECK-LABEL: @rotary
func.func @rotary(%x: !x, %positions: !list) {
  // CHECK-NEXT: %0 = llm.rotations %arg1 [1.000000e+00, 5.000000e-01] : (tensor<?xi32>) -> tensor<?x4xf32>
  %table = llm.rotations %positions [1.0, 0.5] : (!list) -> tensor<?x4xf32>
  // CHECK-NEXT: llm.rope halves %arg0, %0 : tensor<?x8xf32>, tensor<?x4xf32>
  %halves = llm.rope halves %x, %table : !x, tensor<?x4xf32>
  // CHECK-NEXT: llm.rope adjacent %arg0, %0 : tensor<?x8xf32>, tensor<?x4xf32>
  %adjacent = llm.rope adjacent %x, %table : !x, tensor<?x4xf32>
  return
}

// CHECK-LABEL: @attention
func.func @attention(%q: tensor<?x16xf32>, %x: !x, %cache: !kv, %slots: !list,
                     %pages: tensor<?xi32, #llm.rows<pages>>, %positions: !list) {
  // CHECK-NEXT: %0 = llm.cache_write keys %arg1, %arg2, %arg3 : tensor<?x8xf32>, !llm.kv<{{.*}}>, tensor<?xi32>
  %keyed = llm.cache_write keys %x, %cache, %slots : !x, !kv, !list
  // CHECK-NEXT: %1 = llm.cache_write values %arg1, %0, %arg3
  %full = llm.cache_write values %x, %keyed, %slots : !x, !kv, !list
  // CHECK-NEXT: llm.attention %arg0, %1, %arg4, %arg5 scale 5.000000e-01
  // CHECK-SAME: : tensor<?x16xf32>, !llm.kv<{{.*}}>, tensor<?xi32, #llm.rows<pages>>, tensor<?xi32>
  %y = llm.attention %q, %full, %pages, %positions scale 0.5
      : tensor<?x16xf32>, !kv, tensor<?xi32, #llm.rows<pages>>, !list
  return
}

}

// CHECK: #llm.affine<bits = 3, group = 128, scale = bf16, zeros = true>> = [#llm.slice<"gptq" : i3, count = 8, order = "down">]
llm.weight @gptq : tensor<8x8xf32, #llm.affine<bits = 3, group = 128, scale = bf16, zeros = true>> = [#llm.slice<"gptq" : i3, count = 8, order = "down">]
// CHECK: #llm.float8<group = 64, scale = f32>
llm.weight @fp8 : tensor<8x8xf32, #llm.float8<group = 64, scale = f32>> = [#llm.slice<"fp8" : i8, count = 8>]
// CHECK: #llm.table<bits = 4, addends = true>> = [#llm.slice<"sparse" : i4, count = 8, addends = 5>]
llm.weight @sparse : tensor<8x8xf32, #llm.table<bits = 4, addends = true>> = [#llm.slice<"sparse" : i4, count = 8, addends = 5>]
// CHECK: #llm.table<bits = 3, group = 32, shared = [0.000000e+00, 1.000000e+00,
llm.weight @shared : tensor<8x8xf32, #llm.table<bits = 3, group = 32, shared = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]>> = [#llm.slice<"shared" : i3, count = 8>]
// CHECK: #llm.slice<"offset" : bf16, count = 4, plus = 1.000000e+00 : f32>
llm.weight @offset : tensor<4xf32> = [#llm.slice<"offset" : bf16, count = 4, plus = 1.0 : f32>]
// CHECK: !llm.kv<heads = 2, head_size = 4, storage = i8, window = 16>
llm.cache @recent group 0 : !llm.kv<heads = 2, head_size = 4, storage = i8, window = 16>

// CHECK-LABEL: @partial_long_rope
func.func @partial_long_rope(%x: tensor<?x8xf32>, %positions: tensor<?xi32>) {
  // CHECK: %[[VARIANTS:.*]] = llm.input rope_variants
  %variants = llm.input rope_variants : tensor<?xi32>
  // CHECK: , %[[VARIANTS]] [1.000000e+00, 5.000000e-01] times [1.500000e+00, 2.000000e+00]
  %table = llm.rotations %positions, %variants [1.0, 0.5] times [1.5, 2.0] : (tensor<?xi32>, tensor<?xi32>) -> tensor<?x4xf32>
  // CHECK: llm.rope halves {{.*}} pairs 1 :
  %y = llm.rope halves %x, %table pairs 1 : tensor<?x8xf32>, tensor<?x4xf32>
  return
}
