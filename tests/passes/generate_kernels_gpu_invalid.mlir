// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-generate-kernels=target=cuda:sm_86
// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-generate-kernels=target=hip:gfx90a

!x = tensor<?x8xf32>
!w = tensor<8x8xf32, #llm.float<f16>>
module @prologue attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @matmul {
  ^bb0(%w: !w, %x: !x, %gain: tensor<8xf32>):
    // expected-error @below {{'fused.matmul' op has a prologue, which a GPU runs as a kernel of its own}}
    %y = fused.matmul %w : (!w) -> !x prologue {
      %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, tensor<8xf32>
      fused.yield %normal : !x
    } epilogue {
    ^bb0(%product: !x):
      fused.yield %product : !x
    }
  }
}

// -----

!x = tensor<?x8xf32>
!w = tensor<8x8xf32, #llm.float<f32>>
module @f32_weights attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @matmul {
  ^bb0(%w: !w, %x: !x):
    // expected-error @below {{'fused.matmul' op has f32 weights, which no matrix unit takes}}
    %y = fused.matmul %w : (!w) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: !x):
      fused.yield %product : !x
    }
  }
}

// -----

!x = tensor<?x4xf32>
!kv = !llm.kv<heads = 1, head_size = 4, storage = f32>
!pages = tensor<?xi32, #llm.rows<pages>>
!items = tensor<?xi32, #llm.rows<attention_items>>
module @f32_cache attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @attention {
  ^bb0(%q: !x, %cache: !kv, %pages: !pages, %positions: tensor<?xi32>, %items: !items):
    // expected-error @below {{'fused.attention' op has 'f32' heads of 4, but a GPU takes f16 or i8 heads of at most 256}}
    %y:2 = fused.attention %q, %cache, %pages, %positions, %items scale 0.5
        : (!x, !kv, !pages, tensor<?xi32>, !items) -> (!x, tensor<?x32xf32, #llm.rows<split_segments>>)
  }
}

// -----

!x = tensor<?x272xf32>
!kv = !llm.kv<heads = 1, head_size = 272, storage = f16>
!pages = tensor<?xi32, #llm.rows<pages>>
!items = tensor<?xi32, #llm.rows<attention_items>>
module @large_heads attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @attention {
  ^bb0(%q: !x, %cache: !kv, %pages: !pages, %positions: tensor<?xi32>, %items: !items):
    // expected-error @below {{'fused.attention' op has 'f16' heads of 272, but a GPU takes f16 or i8 heads of at most 256}}
    %y:2 = fused.attention %q, %cache, %pages, %positions, %items scale 0.5
        : (!x, !kv, !pages, tensor<?xi32>, !items) -> (!x, tensor<?x288xf32, #llm.rows<split_segments>>)
  }
}

// -----

!x = tensor<?x262144xf32>
!kv = !llm.kv<heads = 1, head_size = 4, storage = f16>
!pages = tensor<?xi32, #llm.rows<pages>>
!items = tensor<?xi32, #llm.rows<attention_items>>
module @too_many_heads attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @attention {
  ^bb0(%q: !x, %cache: !kv, %pages: !pages, %positions: tensor<?xi32>, %items: !items):
    // expected-error @below {{'fused.attention' op has more than 65535 heads}}
    %y:2 = fused.attention %q, %cache, %pages, %positions, %items scale 0.5
        : (!x, !kv, !pages, tensor<?xi32>, !items) -> (!x, tensor<?x2097152xf32, #llm.rows<split_segments>>)
  }
}
