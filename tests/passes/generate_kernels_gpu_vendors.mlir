// Matrix instructions, barriers and exchanges between lanes follow the vendor.

// DEFINE: %{generate} = ingot-opt %s --ingot-generate-kernels
// DEFINE: %{nvidia} = FileCheck %s --check-prefixes=CHECK,NVIDIA --implicit-check-not=amdgcn --implicit-check-not=llvm.fence
// DEFINE: %{amd} = FileCheck %s --check-prefixes=CHECK,AMD --implicit-check-not=nvvm
// DEFINE: %{mma} = llvm.nvvm.mma.m16n8k16.row.col
// DEFINE: %{mfma} = llvm.amdgcn.mfma.f32.16x16x16
// DEFINE: %{wmma} = llvm.amdgcn.wmma.f32.16x16x16

// RUN: %{generate}=target=cuda:sm_86 | %{nvidia} -DNARROW=%{mma}.f32.f32 -DWIDE=%{mma}.bf16 -DHALF=%{mma}.f32.f32
// RUN: %{generate}="target=cuda:sm_90 wide-range=true" | %{nvidia} -DNARROW=%{mma}.bf16 -DWIDE=%{mma}.bf16 -DHALF=%{mma}.f32.f32
// RUN: %{generate}=target=hip:gfx90a | %{amd} -DNARROW=%{mfma}f16 -DWIDE=%{mfma}bf16.1k -DHALF=%{mfma}f16 -DTHREADS=128
// RUN: %{generate}="target=hip:gfx942 wide-range=true" \
// RUN:   | %{amd} -DNARROW=%{mfma}bf16.1k -DWIDE=%{mfma}bf16.1k -DHALF=%{mfma}f16 -DTHREADS=128
// RUN: %{generate}=target=hip:gfx1100 | %{amd} -DNARROW=%{wmma}.f16 -DWIDE=%{wmma}.bf16 -DHALF=%{wmma}.f16 -DTHREADS=64

// A pointer to global memory for each binding, and one to the counts.
// CHECK:       llvm.mlir.global internal @norm_shared0() {addr_space = 3 : i32
// NVIDIA:      llvm.func ptx_kernelcc
// AMD:         llvm.func amdgpu_kernelcc
// CHECK-SAME:    @norm(%arg0: !llvm.ptr<1> {llvm.noalias, llvm.readonly}, %arg1: {{[^%]*}}, %arg2: !llvm.ptr<1> {llvm.noalias}, %arg3: !llvm.ptr<1> {llvm.noalias})
// NVIDIA-SAME:   ["nvvm.reqntid", "64"]
// AMD-SAME:      ["amdgpu-flat-work-group-size", "[[THREADS]],[[THREADS]]"]
// NVIDIA:      "llvm.nvvm.shfl.sync.bfly.i32"
// AMD:         "llvm.amdgcn.ds.bpermute"
// CHECK:       llvm.store {{.*}} !llvm.ptr<3>
// NVIDIA:      "llvm.nvvm.barrier.cta.sync.aligned.all"
// AMD:         llvm.fence syncscope("workgroup") release
// AMD-NEXT:    "llvm.amdgcn.s.barrier"
// AMD-NEXT:    llvm.fence syncscope("workgroup") acquire
// CHECK-NEXT:  llvm.load {{.*}} !llvm.ptr<3>

// CHECK-LABEL: llvm.func {{.*}} @f16_
// CHECK:       llvm.load {{.*}} {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xi32>
// CHECK:       "[[NARROW]]"
// CHECK-LABEL: llvm.func {{.*}} @bf16_
// CHECK:       "[[WIDE]]"
// CHECK-LABEL: llvm.func {{.*}} @int4_
// CHECK:       "[[NARROW]]"

// Attention works in the cache's type, whatever the activations' range.
// CHECK-LABEL: llvm.func {{.*}} @attention_
// CHECK:       "[[HALF]]"
// NVIDIA:      "llvm.nvvm.ex2.approx.ftz"
// AMD:         "llvm.amdgcn.exp2"
// CHECK:       "[[HALF]]"

// CHECK-LABEL: llvm.func {{.*}} @sample(
// NVIDIA:      "llvm.nvvm.lg2.approx.ftz.f"
// AMD:         "llvm.amdgcn.log"

!x = tensor<?x8xf32>
!list = tensor<?xi32>
!rows = tensor<?xi32, #llm.rows<logit_rows>>
!last = tensor<?x8xf32, #llm.rows<logit_rows>>
!f16 = tensor<8x8xf32, #llm.float<f16>>
!bf16 = tensor<8x8xf32, #llm.float<bf16>>
!int4 = tensor<8x8xf32, #llm.affine<bits = 4, group = 32>>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>
!pages = tensor<?xi32, #llm.rows<pages>>
!items = tensor<?xi32, #llm.rows<attention_items>>
!partials = tensor<?x64xf32, #llm.rows<split_segments>>

module attributes {llm.limits = #llm.limits<context_tokens = 8, batch = 1, step_tokens = 8, page_tokens = 16>} {
  plan.kernel @norm {
  ^bb0(%x: !x, %gain: tensor<8xf32>):
    %y = fused.rows : !x {
      %normal = llm.rms_norm %x, %gain epsilon 0.25 : !x, tensor<8xf32>
      fused.yield %normal : !x
    }
  }
  plan.kernel @f16 {
  ^bb0(%w: !f16, %x: !x):
    %y = fused.matmul %w : (!f16) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: !x):
      fused.yield %product : !x
    }
  }
  plan.kernel @bf16 {
  ^bb0(%w: !bf16, %x: !x):
    %y = fused.matmul %w : (!bf16) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: !x):
      fused.yield %product : !x
    }
  }
  plan.kernel @int4 {
  ^bb0(%w: !int4, %x: !x):
    %y = fused.matmul %w : (!int4) -> !x prologue {
      fused.yield %x : !x
    } epilogue {
    ^bb0(%product: !x):
      fused.yield %product : !x
    }
  }
  plan.kernel @attention {
  ^bb0(%q: !x, %cache: !kv, %pages: !pages, %positions: !list, %items: !items):
    %y:2 = fused.attention %q, %cache, %pages, %positions, %items scale 0.5
        : (!x, !kv, !pages, !list, !items) -> (!x, !partials)
  }
  plan.kernel @sample {
  ^bb0(%logits: !last, %settings: !rows):
    %ids = fused.sample %logits, %settings : (!last, !rows) -> tensor<?x1xf32, #llm.rows<logit_rows>>
  }
}
