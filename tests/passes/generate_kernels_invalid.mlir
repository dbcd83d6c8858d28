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

// -----

// expected-error @below {{the kernels are already generated, in @code}}
module @second_run attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  module @code {
  }
}

// -----

!x = tensor<?x8xf32>
module @no_encoding attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  // expected-error @below {{'plan.kernel' op takes a matrix with no encoding}}
  plan.kernel @matmul {
  ^bb0(%w: tensor<8x8xf32>, %x: !x):
    %y = fused.matmul %w : (tensor<8x8xf32>) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: !x):
      fused.yield %product : !x
    }
  }
}

// -----

module @rounded_on_a_cpu attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  // expected-error @below {{'plan.kernel' op samples, or has 16-bit activations, which only GPUs do}}
  plan.kernel @rows {
  ^bb0(%x: tensor<?x8xf32>):
    %y = fused.rows : tensor<?x8xf16> {
      fused.yield %x : tensor<?x8xf32>
    }
  }
}

// -----

!rows = tensor<?xi32, #llm.rows<logit_rows>>
!last = tensor<?x8xf32, #llm.rows<logit_rows>>
module @sample_on_a_cpu attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  // expected-error @below {{'plan.kernel' op samples, or has 16-bit activations, which only GPUs do}}
  plan.kernel @sample {
  ^bb0(%logits: !last, %settings: !rows):
    %ids = fused.sample %logits, %settings : (!last, !rows) -> tensor<?x1xf32, #llm.rows<logit_rows>>
  }
}
