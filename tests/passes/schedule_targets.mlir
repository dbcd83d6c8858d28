// Sizes follow the target's layouts.

// RUN: ingot-opt %s --ingot-schedule=target=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=counts
// RUN: ingot-opt %s --ingot-schedule=target=cuda:sm_86 | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: ingot-opt %s --ingot-schedule=target=hip:gfx90a | FileCheck %s --check-prefixes=CHECK,GPU

// RUN: not ingot-opt %s --ingot-schedule=target=abacus 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: there is no target 'abacus'.

!x = tensor<?x8xf32>
!list = tensor<?xi32>
!rows = tensor<?xi32, #llm.rows<logit_rows>>
!last = tensor<?x8xf32, #llm.rows<logit_rows>>
!rounded = tensor<?x8xf16, #llm.rows<logit_rows>>
!tokens = tensor<?x1xf32, #llm.rows<logit_rows>>
!f16 = tensor<8x8xf32, #llm.float<f16>>
!int4 = tensor<8x8xf32, #llm.affine<bits = 4, group = 32>>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>

// CHECK:    plan.program
// GPU-NEXT: plan.input counts group 0 bytes 16

// A GPU pads 16-bit matrices to 64 inputs, and heads to 32 dimensions.
// CPU: plan.weight @table bytes 2048
// GPU: plan.weight @table bytes 4096
// CPU: plan.cache @kv page_bytes 2048
// GPU: plan.cache @kv page_bytes 4096

// Three rows of 32 f16s.
// CHECK:      plan.input logit_rows
// CHECK-NEXT: plan.buffer bytes 192

// A GPU pads quantized matrices to 128 inputs.
// CPU: plan.weight @head bytes 576
// GPU: plan.weight @head bytes 2304

// Three abi::SamplingRows. The ids have no padding, so the host takes them in one copy.
// CHECK:      %[[SETTINGS:.*]] = plan.input sampling group 0 bytes 48
// CHECK-NEXT: %[[TOKENS:.*]] = plan.buffer bytes 12{{$}}
// CHECK-NEXT: plan.dispatch @sample(%{{.*}}, %[[SETTINGS]], %[[TOKENS]]) writes [2]
// CHECK-NEXT: plan.output "tokens" %[[TOKENS]] over logit_rows columns 1 row_bytes 4{{$}}
module attributes {llm.limits = #llm.limits<context_tokens = 200, batch = 3, step_tokens = 10, page_tokens = 16>} {
  llm.weight @table : !f16 = [#llm.slice<"table" : f16, count = 8>]
  llm.weight @head : !int4 = [#llm.slice<"head" : f16, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step() -> (!tokens {llm.output = "tokens"}) {
    %ids = llm.input token_ids : !list
    %slots = llm.input cache_slots : !list
    %rows = llm.input logit_rows : !rows
    %settings = llm.input sampling : !rows
    %table = llm.ref @table : !f16
    %head = llm.ref @head : !int4
    %cache = llm.ref @kv : !kv
    %x = fused.rows : !x {
      %0 = llm.embed %ids, %table : (!list, !f16) -> !x
      fused.yield %0 : !x
    }
    %keyed = fused.rows : !kv {
      %0 = llm.cache_write keys %x, %cache, %slots : !x, !kv, !list
      fused.yield %0 : !kv
    }
    %last = fused.rows : !rounded {
      %0 = llm.select_rows %x, %rows : (!x, !rows) -> !last
      fused.yield %0 : !last
    }
    %logits = fused.matmul %head : (!int4) -> !last prologue {
      fused.yield %last : !rounded
    } epilogue {
    ^bb0(%product: !last):
      fused.yield %product : !last
    }
    %tokens = fused.sample %logits, %settings : (!last, !rows) -> !tokens
    return %tokens : !tokens
  }
}
