// How a map's scalar formula becomes vector code.

// RUN: ingot-opt %s --ingot-generate-kernels=target=x86-64-v3 | FileCheck %s -DLANES=16
// RUN: ingot-opt %s --ingot-generate-kernels=target=cuda:sm_86 | FileCheck %s -DLANES=8

!x = tensor<?x8xf32>

module attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @shared_operands {
  ^bb0(%x: !x):
    %y = fused.rows : !x {
      %a = llm.map "negate"(%x) : (!x) -> !x { ^bb0(%p: f32): %r = arith.negf %p : f32 llm.yield %r }
      %b = llm.map "square"(%a, %a) : (!x, !x) -> !x { ^bb0(%p: f32, %q: f32): %r = arith.mulf %p, %q : f32 llm.yield %r }
      fused.yield %b : !x
    }
  }
  plan.kernel @other_types {
  ^bb0(%x: !x):
    %y = fused.rows : !x {
      %a = llm.map "round_small"(%x) : (!x) -> !x {
      ^bb0(%p: f32):
        %limit = arith.constant 3.0 : f32
        %small = arith.cmpf olt, %p, %limit : f32
        %narrow = arith.truncf %p : f32 to bf16
        %rounded = arith.extf %narrow : bf16 to f32
        %r = arith.select %small, %rounded, %p : f32
        llm.yield %r
      }
      fused.yield %a : !x
    }
  }
  plan.kernel @no_inputs {
    %y = fused.rows : !x {
      %a = llm.map "fill"() : () -> !x { %r = arith.constant 3.0 : f32 llm.yield %r }
      fused.yield %a : !x
    }
  }
}

// CHECK-LABEL: module @code

// A value is computed once, however often it is read.
// CHECK-LABEL: @shared_operands(
// CHECK:      %[[NEGATED:.*]] = arith.negf
// CHECK-NEXT: arith.mulf %[[NEGATED]], %[[NEGATED]] : vector<[[LANES]]xf32>

// CHECK-LABEL: @other_types(
// CHECK:      %[[SMALL:.*]] = arith.cmpf olt, {{.*}} : vector<[[LANES]]xf32>
// CHECK-NEXT: arith.truncf {{.*}} to vector<[[LANES]]xbf16>
// CHECK:      arith.select %[[SMALL]], {{.*}} : vector<[[LANES]]xi1>, vector<[[LANES]]xf32>

// CHECK-LABEL: @no_inputs(
// CHECK:      %[[THREE:.*]] = arith.constant 3.000000e+00 : f32
// CHECK-NEXT: vector.broadcast %[[THREE]] : f32 to vector<[[LANES]]xf32>
