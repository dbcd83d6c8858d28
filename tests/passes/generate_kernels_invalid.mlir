// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-generate-kernels=target=x86-64-v3

// expected-error @below {{kernels need llm.limits with pages of a multiple of 16 tokens}}
module @no_limits {
}

// -----

// expected-error @below {{kernels need llm.limits with pages of a multiple of 16 tokens}}
module @page_is_not_whole_strips attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 24>} {
}

// -----

!x = tensor<?x8xf32>
!w = tensor<32x8xf32, #llm.float<f32>>
module @two_concatenated_parts_in_a_panel attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @matmul {
  ^bb0(%w: !w, %x: !x):
    %y = fused.matmul %w : (!w) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: tensor<?x32xf32>):
      // expected-error @below {{'llm.split' op needs blocks that are a panel of 32, or its two halves}}
      %parts:2 = llm.split %product <concatenated by 16> : (tensor<?x32xf32>) -> (!x, !x)
      fused.yield %parts#0 : !x
    }
  }
}

// -----

!x = tensor<?x8xf32>
!w = tensor<48x8xf32, #llm.float<f32>>
module @interleaved_parts_in_two_panels attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @matmul {
  ^bb0(%w: !w, %x: !x):
    %y = fused.matmul %w : (!w) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: tensor<?x48xf32>):
      // expected-error @below {{'llm.split' op needs blocks that are a panel of 32, or its two halves}}
      %parts:3 = llm.split %product <interleaved by 16> : (tensor<?x48xf32>) -> (!x, !x, !x)
      fused.yield %parts#0 : !x
    }
  }
}

// -----

!x = tensor<?x8xf32>
!w = tensor<32x8xf32, #llm.float<f32>>
module @blocks_narrower_than_half_a_panel attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @matmul {
  ^bb0(%w: !w, %x: !x):
    %y = fused.matmul %w : (!w) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: tensor<?x32xf32>):
      // expected-error @below {{'llm.split' op needs blocks that are a panel of 32, or its two halves}}
      %parts:4 = llm.split %product <interleaved by 8> : (tensor<?x32xf32>) -> (!x, !x, !x, !x)
      fused.yield %parts#0 : !x
    }
  }
}
