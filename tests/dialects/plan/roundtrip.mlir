// RUN: ingot-opt %s --verify-roundtrip | FileCheck %s
// RUN: ingot-opt %s --mlir-print-op-generic | ingot-opt | FileCheck %s

!x = tensor<?x8xf32>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>

llm.weight @table : tensor<50x8xf32> = [#llm.slice<"table" : f32, count = 50>]
llm.cache @kv group 0 : !kv

// CHECK:      plan.kernel @embed {
// CHECK-NEXT: ^bb0(%{{.*}}: tensor<?xi32>, %{{.*}}: tensor<50x8xf32>):
// CHECK-NEXT:   fused.rows
plan.kernel @embed {
^bb0(%ids: tensor<?xi32>, %table: tensor<50x8xf32>):
  %y = fused.rows : !x {
    %x = llm.embed %ids, %table : (tensor<?xi32>, tensor<50x8xf32>) -> !x
    fused.yield %x : !x
  }
}

// CHECK: plan.kernel @store grid <block_rows = 8, columns = 2, scratch_bytes = 64> {
plan.kernel @store grid <block_rows = 8, columns = 2, scratch_bytes = 64> {
^bb0(%x: !x, %cache: !kv, %slots: tensor<?xi32>):
  %y = fused.rows : !kv {
    %keyed = llm.cache_write keys %x, %cache, %slots : !x, !kv, tensor<?xi32>
    fused.yield %keyed : !kv
  }
}

// CHECK:      plan.kernel @copy launches [
// CHECK-SAME:   #plan.launch<max_tokens = 8, function = "few", blocks_x = 8, blocks_y = 2, threads = 64>,
// CHECK-SAME:   #plan.launch<max_tokens = 32, function = "many", blocks_x = 4, blocks_y = 1, threads = 256>] {
plan.kernel @copy launches [
    #plan.launch<max_tokens = 8, function = "few", blocks_x = 8, blocks_y = 2, threads = 64>,
    #plan.launch<max_tokens = 32, function = "many", blocks_x = 4, blocks_y = 1, threads = 256>] {
^bb0(%x: !x):
  %y = fused.rows : !x {
    fused.yield %x : !x
  }
}

// CHECK: plan.program attention <item_tokens = 16, segment_keys = 128, split_segments = 4> {
plan.program attention <item_tokens = 16, segment_keys = 128, split_segments = 4> {
  // CHECK-NEXT: %[[TABLE:.*]] = plan.weight @table bytes 8192 offset 64
  %table = plan.weight @table bytes 8192 offset 64
  // CHECK-NEXT: %[[IDS:.*]] = plan.input token_ids group 0 bytes 32{{$}}
  %ids = plan.input token_ids group 0 bytes 32
  // CHECK-NEXT: %[[SLOTS:.*]] = plan.input cache_slots group 1 bytes 32 offset 128
  %slots = plan.input cache_slots group 1 bytes 32 offset 128
  // CHECK-NEXT: plan.input counts group 0 bytes 16
  %counts = plan.input counts group 0 bytes 16
  // CHECK-NEXT: %[[X:.*]] = plan.buffer bytes 1024 offset 0
  %x = plan.buffer bytes 1024 offset 0
  // CHECK-NEXT: %[[KV:.*]] = plan.cache @kv page_bytes 2048
  %kv = plan.cache @kv page_bytes 2048
  // CHECK-NEXT: %[[EMBEDDED:.*]] = plan.dispatch @embed(%[[IDS]], %[[TABLE]], %[[X]]) writes [2]{{$}}
  %embedded = plan.dispatch @embed(%ids, %table, %x) writes [2]
  // The cache is updated in place, so the kernel's result needs no binding.
  // CHECK-NEXT: plan.dispatch @store(%[[X]], %[[KV]], %[[SLOTS]]) writes [1] after(%[[EMBEDDED]])
  %stored = plan.dispatch @store(%x, %kv, %slots) writes [1] after(%embedded)
  // CHECK-NEXT: plan.output "hidden" %[[X]] over tokens columns 8 row_bytes 128
  plan.output "hidden" %x over tokens columns 8 row_bytes 128
}

// CHECK: func.func private @types(!plan.memory, !plan.event)
func.func private @types(!plan.memory, !plan.event)
