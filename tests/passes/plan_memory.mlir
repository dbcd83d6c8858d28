// RUN: ingot-opt %s --pass-pipeline="builtin.module(builtin.module(ingot-plan-memory))" | FileCheck %s

#tiling = #plan.attention_tiling<item_tokens = 16, segment_keys = 128, split_segments = 4>
!x = tensor<?x8xf32>

// Weights and inputs each start at 0, keep their order, and are aligned to 64 bytes.
// CHECK-LABEL: module @sources
// CHECK:      plan.weight @b bytes 130 offset 0
// CHECK-NEXT: plan.input token_ids group 0 bytes 40 offset 0
// CHECK-NEXT: plan.weight @a bytes 128 offset 192
// CHECK-NEXT: plan.input positions group 0 bytes 64 offset 64
// CHECK-NEXT: plan.input cache_slots group 0 bytes 40 offset 128
module @sources {
  llm.weight @a : tensor<8xf32> = [#llm.slice<"a" : f32, count = 8>]
  llm.weight @b : tensor<8xf32> = [#llm.slice<"b" : f32, count = 8>]
  plan.program attention #tiling {
    %b = plan.weight @b bytes 130
    %ids = plan.input token_ids group 0 bytes 40
    %a = plan.weight @a bytes 128
    %positions = plan.input positions group 0 bytes 64
    %slots = plan.input cache_slots group 0 bytes 40
  }
}

// A chain alternates between two places, and its own edges already order the reuse.
// CHECK-LABEL: module @chain
// CHECK:      plan.buffer bytes 100 offset 0
// CHECK-NEXT: plan.buffer bytes 100 offset 128
// CHECK-NEXT: plan.buffer bytes 100 offset 0
// CHECK-NEXT: plan.buffer bytes 100 offset 128
// CHECK-NEXT: %[[FIRST:.*]] = plan.dispatch {{.*}} writes [1]{{$}}
// CHECK-NEXT: %[[SECOND:.*]] = plan.dispatch {{.*}} after(%[[FIRST]])
// CHECK-NEXT: plan.dispatch {{.*}} after(%[[SECOND]])
module @chain {
  plan.kernel @copy { ^bb0(%x: !x): %y = fused.rows : !x { fused.yield %x : !x } }
  plan.program attention #tiling {
    %a = plan.buffer bytes 100
    %b = plan.buffer bytes 100
    %c = plan.buffer bytes 100
    %d = plan.buffer bytes 100
    %first = plan.dispatch @copy(%a, %b) writes [1]
    %second = plan.dispatch @copy(%b, %c) writes [1] after(%first)
    %third = plan.dispatch @copy(%c, %d) writes [1] after(%second)
  }
}

// CHECK-LABEL: module @output_is_never_reused
// CHECK:      plan.buffer bytes 64 offset 0
// CHECK-NEXT: plan.buffer bytes 64 offset 64
// CHECK-NEXT: plan.buffer bytes 64 offset 128
module @output_is_never_reused {
  plan.kernel @copy { ^bb0(%x: !x): %y = fused.rows : !x { fused.yield %x : !x } }
  plan.program attention #tiling {
    %a = plan.buffer bytes 64
    %b = plan.buffer bytes 64
    %c = plan.buffer bytes 64
    %first = plan.dispatch @copy(%a, %b) writes [1]
    %second = plan.dispatch @copy(%b, %c) writes [1] after(%first)
    plan.output "a" %a over tokens columns 8 row_bytes 64
  }
}

// %a goes first, and pushes %b up. %c and %d fill the gap that it leaves below %b; %e is
// live with all three, and finds no gap.
// CHECK-LABEL: module @largest_first_into_gaps
// CHECK:      plan.buffer bytes 64 offset 448
// CHECK-NEXT: plan.buffer bytes 128 offset 0
// CHECK-NEXT: plan.buffer bytes 128 offset 128
// CHECK-NEXT: plan.buffer bytes 192 offset 256
// CHECK-NEXT: plan.buffer bytes 256 offset 0
module @largest_first_into_gaps {
  plan.kernel @copy { ^bb0(%x: !x): %y = fused.rows : !x { fused.yield %x : !x } }
  plan.kernel @mix { ^bb0(%x: !x, %y: !x, %z: !x): %r = fused.rows : !x { fused.yield %x : !x } }
  plan.program attention #tiling {
    %e = plan.buffer bytes 64
    %c = plan.buffer bytes 128
    %d = plan.buffer bytes 128
    %b = plan.buffer bytes 192
    %a = plan.buffer bytes 256
    %0 = plan.dispatch @copy(%a, %b) writes [1]
    %1 = plan.dispatch @copy(%b, %c) writes [1] after(%0)
    %2 = plan.dispatch @copy(%c, %d) writes [1] after(%1)
    %3 = plan.dispatch @mix(%b, %c, %d, %e) writes [3] after(%2)
  }
}

// %d takes the place of %a, so its writer must wait for both readers of %a. It waited for one.
// CHECK-LABEL: module @reuse_waits_for_every_reader
// CHECK:      plan.buffer bytes 256 offset 0
// CHECK:      plan.buffer bytes 256 offset 0
// CHECK-NEXT: %[[LEFT:.*]] = plan.dispatch {{.*}} writes [1]{{$}}
// CHECK-NEXT: %[[RIGHT:.*]] = plan.dispatch {{.*}} writes [1]{{$}}
// CHECK-NEXT: plan.dispatch {{.*}} after(%[[LEFT]], %[[RIGHT]])
module @reuse_waits_for_every_reader {
  plan.kernel @copy { ^bb0(%x: !x): %y = fused.rows : !x { fused.yield %x : !x } }
  plan.program attention #tiling {
    %a = plan.buffer bytes 256
    %b = plan.buffer bytes 64
    %c = plan.buffer bytes 64
    %d = plan.buffer bytes 256
    %left = plan.dispatch @copy(%a, %b) writes [1]
    %right = plan.dispatch @copy(%a, %c) writes [1]
    %last = plan.dispatch @copy(%b, %d) writes [1] after(%left)
    plan.output "c" %c over tokens columns 8 row_bytes 64
  }
}

// Three independent dispatches take turns in one place. Waiting for the second implies the first.
// CHECK-LABEL: module @implied_edges_are_left_out
// CHECK-COUNT-3: plan.buffer bytes 64 offset 0
// CHECK-NEXT: %[[FIRST:.*]] = plan.dispatch {{.*}} writes [1]{{$}}
// CHECK-NEXT: %[[SECOND:.*]] = plan.dispatch {{.*}} after(%[[FIRST]])
// CHECK-NEXT: plan.dispatch {{.*}} after(%[[SECOND]])
module @implied_edges_are_left_out {
  plan.kernel @copy { ^bb0(%x: !x): %y = fused.rows : !x { fused.yield %x : !x } }
  plan.program attention #tiling {
    %in = plan.input token_ids group 0 bytes 64
    %a = plan.buffer bytes 64
    %b = plan.buffer bytes 64
    %c = plan.buffer bytes 64
    %first = plan.dispatch @copy(%in, %a) writes [1]
    %second = plan.dispatch @copy(%in, %b) writes [1]
    %third = plan.dispatch @copy(%in, %c) writes [1]
  }
}

// Each half of %a goes to another buffer. Both wait for %a's user, and not for each other.
// CHECK-LABEL: module @memory_is_taken_over_in_parts
// CHECK:      plan.buffer bytes 128 offset 0
// CHECK-NEXT: plan.buffer bytes 64 offset 0
// CHECK-NEXT: plan.buffer bytes 64 offset 64
// CHECK-NEXT: %[[WHOLE:.*]] = plan.dispatch
// CHECK-NEXT: plan.dispatch {{.*}} after(%[[WHOLE]])
// CHECK-NEXT: plan.dispatch {{.*}} after(%[[WHOLE]])
module @memory_is_taken_over_in_parts {
  plan.kernel @copy { ^bb0(%x: !x): %y = fused.rows : !x { fused.yield %x : !x } }
  plan.program attention #tiling {
    %in = plan.input token_ids group 0 bytes 64
    %a = plan.buffer bytes 128
    %b = plan.buffer bytes 64
    %c = plan.buffer bytes 64
    %whole = plan.dispatch @copy(%in, %a) writes [1]
    %lower = plan.dispatch @copy(%in, %b) writes [1]
    %upper = plan.dispatch @copy(%in, %c) writes [1]
    plan.output "b" %b over tokens columns 8 row_bytes 64
  }
}
