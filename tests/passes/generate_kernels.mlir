// RUN: ingot-opt %s --ingot-generate-kernels=target=x86-64-v3 | FileCheck %s

// RUN: not ingot-opt %s --ingot-generate-kernels=target=abacus 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: there is no target 'abacus'. For a CPU: host, x86-64-v2, x86-64-v3, x86-64-v4, aarch64,
// UNKNOWN-SAME: or cpu:NAME with LLVM's name, such as cpu:znver3.
// UNKNOWN-SAME: For a GPU: cuda:sm_80, {{.*}}hip:gfx1100

// RUN: not ingot-opt %s --ingot-generate-kernels=target=cpu:core2 2>&1 | FileCheck %s --check-prefix=OLD
// OLD: error: target cpu:core2 is older than x86-64-v2, the oldest that Ingot has kernels for

!x = tensor<?x8xf32>
!w = tensor<8x8xf32, #llm.float<f32>>
!list = tensor<?xi32>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>
!pages = tensor<?xi32, #llm.rows<pages>>
!items = tensor<?xi32, #llm.rows<attention_items>>
!split = tensor<?xi32, #llm.rows<split_tokens>>
!partials = tensor<?x64xf32, #llm.rows<split_segments>>

module attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  // CHECK: plan.kernel @rows grid <
  plan.kernel @rows {
  ^bb0(%ids: !list, %table: !w):
    %y = fused.rows : !x {
      %x = llm.embed %ids, %table : (!list, !w) -> !x
      fused.yield %x : !x
    }
  }

  // CHECK: plan.kernel @matmul grid <
  plan.kernel @matmul {
  ^bb0(%w: !w, %x: !x):
    %y = fused.matmul %w : (!w) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: !x):
      fused.yield %product : !x
    }
  }

  // CHECK: plan.kernel @attention grid <
  plan.kernel @attention {
  ^bb0(%q: !x, %cache: !kv, %pages: !pages, %positions: !list, %items: !items):
    %y:2 = fused.attention %q, %cache, %pages, %positions, %items scale 0.5
        : (!x, !kv, !pages, !list, !items) -> (!x, !partials)
  }

  // CHECK: plan.kernel @merge grid <
  plan.kernel @merge {
  ^bb0(%x: !x, %partials: !partials, %split: !split):
    %y = fused.merge_attention %x, %partials, %split head_size 4 : (!x, !partials, !split) -> !x
  }
}

// Each function has the signature of abi::CpuKernel.
// CHECK:     module @code {
// CHECK:     llvm.func @rows(%arg0: !llvm.ptr{{[^%]*}}, %arg1: !llvm.ptr{{[^%]*}}, %arg2: i32, %arg3: i32, %arg4: i32, %arg5: i32)
// CHECK:     llvm.func @matmul(
// CHECK:     llvm.func @attention(
// CHECK:     llvm.func @merge(
// CHECK-NOT: llvm.func
