// Each kernel has a launch for each bucket: one tile of tokens, then doubling from 32, then the limit.

// RUN: ingot-opt %s --ingot-generate-kernels=target=cuda:sm_86 | FileCheck %s --check-prefixes=CHECK,MMA
// RUN: ingot-opt %s --ingot-generate-kernels=target=hip:gfx90a | FileCheck %s --check-prefixes=CHECK,MFMA
// RUN: ingot-opt %s --ingot-generate-kernels=target=rtx3060 | FileCheck %s --check-prefixes=CHECK,SMALL

!x = tensor<?x256xf32>
!last = tensor<?x256xf32, #llm.rows<logit_rows>>
!w = tensor<256x256xf32, #llm.float<f16>>
!list = tensor<?xi32>
!rows = tensor<?xi32, #llm.rows<logit_rows>>
!kv = !llm.kv<heads = 4, head_size = 32, storage = f16>
!pages = tensor<?xi32, #llm.rows<pages>>
!items = tensor<?xi32, #llm.rows<attention_items>>
!split = tensor<?xi32, #llm.rows<split_tokens>>
!partials = tensor<?x384xf32, #llm.rows<split_segments>>

module attributes {llm.limits = #llm.limits<context_tokens = 128, batch = 12, step_tokens = 300, page_tokens = 16>} {
  // A block for each token.
  // CHECK-LABEL: plan.kernel @rows launches [
  // MMA-SAME: <max_tokens = 8, function = "rows", blocks_x = 8, blocks_y = 1, threads = 64>,
  // MMA-SAME: <max_tokens = 32, function = "rows", blocks_x = 32, blocks_y = 1, threads = 64>,
  // MMA-SAME: <max_tokens = 64, function = "rows", blocks_x = 64, blocks_y = 1, threads = 64>,
  // MMA-SAME: <max_tokens = 300, function = "rows", blocks_x = 300, blocks_y = 1, threads = 64>]
  // MFMA-SAME: <max_tokens = 16, function = "rows", blocks_x = 16, blocks_y = 1, threads = 128>,
  // MFMA-SAME: <max_tokens = 32, function = "rows", blocks_x = 32, blocks_y = 1, threads = 128>,
  // MFMA-SAME: <max_tokens = 64, function = "rows", blocks_x = 64, blocks_y = 1, threads = 128>,
  // MFMA-SAME: <max_tokens = 300, function = "rows", blocks_x = 300, blocks_y = 1, threads = 128>]
  plan.kernel @rows {
  ^bb0(%x: !x):
    %y = fused.rows : !x {
      fused.yield %x : !x
    }
  }

  // Up to 256 tokens, a block for each 16 outputs by 32 tokens, as larger ones would be too few.
  // Then one for each 128 outputs by 64 tokens.
  // CHECK-LABEL: plan.kernel @matmul launches [
  // MMA-SAME: <max_tokens = 8, function = "matmul_t8", blocks_x = 16, blocks_y = 1, threads = 128>,
  // MMA-SAME: <max_tokens = 32, function = "matmul_t32", blocks_x = 16, blocks_y = 1, threads = 128>,
  // MMA-SAME: <max_tokens = 64, function = "matmul_t32", blocks_x = 32, blocks_y = 1, threads = 128>,
  // MMA-SAME: <max_tokens = 128, function = "matmul_t32", blocks_x = 64, blocks_y = 1, threads = 128>,
  // MMA-SAME: <max_tokens = 256, function = "matmul_t32", blocks_x = 128, blocks_y = 1, threads = 128>,
  // MMA-SAME: <max_tokens = 300, function = "matmul_t64", blocks_x = 10, blocks_y = 1, threads = 256>]
  // MFMA-SAME: <max_tokens = 16, function = "matmul_t16", blocks_x = 16, blocks_y = 1, threads = 256>,
  // MFMA-SAME: <max_tokens = 32, function = "matmul_t32", blocks_x = 16, blocks_y = 1, threads = 256>,
  // MFMA-SAME: <max_tokens = 64, function = "matmul_t32", blocks_x = 32, blocks_y = 1, threads = 256>,
  // MFMA-SAME: <max_tokens = 128, function = "matmul_t32", blocks_x = 64, blocks_y = 1, threads = 256>,
  // MFMA-SAME: <max_tokens = 256, function = "matmul_t32", blocks_x = 128, blocks_y = 1, threads = 256>,
  // MFMA-SAME: <max_tokens = 300, function = "matmul_t64", blocks_x = 10, blocks_y = 1, threads = 512>]
  plan.kernel @matmul {
  ^bb0(%w: !w, %x: !x):
    %y = fused.matmul %w : (!w) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: !x):
      fused.yield %product : !x
    }
  }

  // No step has more than 12 rows of logits.
  // CHECK-LABEL: plan.kernel @head launches [
  // MMA-SAME: <max_tokens = 8, function = "head_t8", blocks_x = 16, blocks_y = 1, threads = 128>,
  // MMA-SAME: <max_tokens = 32, function = "head_t32", blocks_x = 16, blocks_y = 1, threads = 128>,
  // MMA-SAME: <max_tokens = 64, function = "head_t32", blocks_x = 16, blocks_y = 1, threads = 128>,
  // MMA-SAME: <max_tokens = 300, function = "head_t32", blocks_x = 16, blocks_y = 1, threads = 128>]
  // MFMA-SAME: <max_tokens = 300, function = "head_t16", blocks_x = 16, blocks_y = 1, threads = 256>]
  plan.kernel @head {
  ^bb0(%w: !w, %x: !last):
    %y = fused.matmul %w : (!w) -> !last prologue {
      fused.yield %x : !last
    } epilogue {
    ^bb0(%product: !last):
      fused.yield %product : !last
    }
  }

  // Four blocks for each multiprocessor, over 4 KV heads: 82 of them, or 28 on the small card.
  // CHECK-LABEL: plan.kernel @attention launches [
  // MMA-SAME: <max_tokens = 8, function = "attention_q8", blocks_x = 82, blocks_y = 4, threads = 128>,
  // MMA-SAME: <max_tokens = 32, function = "attention_q32", blocks_x = 82, blocks_y = 4, threads = 128>,
  // MMA-SAME: <max_tokens = 64, function = "attention_q32", blocks_x = 82, blocks_y = 4, threads = 128>,
  // MMA-SAME: <max_tokens = 300, function = "attention_q32", blocks_x = 82, blocks_y = 4, threads = 128>]
  // SMALL-SAME: <max_tokens = 8, function = "attention_q8", blocks_x = 28, blocks_y = 4, threads = 128>,
  plan.kernel @attention {
  ^bb0(%q: !x, %cache: !kv, %pages: !pages, %positions: !list, %items: !items):
    %y:2 = fused.attention %q, %cache, %pages, %positions, %items scale 0.5
        : (!x, !kv, !pages, !list, !items) -> (!x, !partials)
  }

  // A block for each head of each sequence.
  // CHECK-LABEL: plan.kernel @merge launches [
  // MMA-SAME: <max_tokens = 8, function = "merge", blocks_x = 8, blocks_y = 8, threads = 64>,
  // MMA-SAME: <max_tokens = 32, function = "merge", blocks_x = 12, blocks_y = 8, threads = 64>,
  // MMA-SAME: <max_tokens = 64, function = "merge", blocks_x = 12, blocks_y = 8, threads = 64>,
  // MMA-SAME: <max_tokens = 300, function = "merge", blocks_x = 12, blocks_y = 8, threads = 64>]
  plan.kernel @merge {
  ^bb0(%x: !x, %partials: !partials, %split: !split):
    %y = fused.merge_attention %x, %partials, %split head_size 32 : (!x, !partials, !split) -> !x
  }

  // CHECK-LABEL: plan.kernel @sample launches [
  // MMA-SAME: <max_tokens = 8, function = "sample", blocks_x = 8, blocks_y = 1, threads = 64>,
  // MMA-SAME: <max_tokens = 32, function = "sample", blocks_x = 12, blocks_y = 1, threads = 64>,
  // MMA-SAME: <max_tokens = 64, function = "sample", blocks_x = 12, blocks_y = 1, threads = 64>,
  // MMA-SAME: <max_tokens = 300, function = "sample", blocks_x = 12, blocks_y = 1, threads = 64>]
  plan.kernel @sample {
  ^bb0(%logits: !last, %settings: !rows):
    %ids = fused.sample %logits, %settings : (!last, !rows) -> tensor<?x1xf32, #llm.rows<logit_rows>>
  }
}

// A variant that no bucket launches is not generated.
// CHECK-LABEL: module @code
// MFMA-NOT: @head_t32
// CHECK-NOT: @head_t64
