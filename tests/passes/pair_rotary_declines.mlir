// Reordering would change what some reader sees, or has no weight to go into, so nothing changes.
// RUN: ingot-opt %s -o %t.before
// RUN: ingot-opt %s --pass-pipeline="builtin.module(builtin.module(ingot-pair-rotary))" -o %t.after
// RUN: diff -u %t.before %t.after

!x = tensor<?x8xf32>
!w = tensor<8x8xf32>
!table = tensor<?x4xf32>
!list = tensor<?xi32>
!pages = tensor<?xi32, #llm.rows<pages>>
!kv = !llm.kv<heads = 2, head_size = 4, storage = f16>

module @keys_are_not_rotated {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %keyed = llm.cache_write keys %k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}

module @already_adjacent {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope adjacent %q, %table : !x, !table
    %turned_k = llm.rope adjacent %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}

module @rotation_spans_two_heads {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %x : !x, !x
    %turned_k = llm.rope halves %k, %x : !x, !x
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}

module @keys_are_not_written {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write values %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}

module @cache_has_another_reader {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    %other = llm.attention %x, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}

module @rotated_keys_have_another_reader {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) -> !x {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return %turned_k : !x
  }
}

module @queries_have_another_reader {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) -> !x {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return %q : !x
  }
}

module @weight_has_another_reader {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    %other = llm.linear %x, %wk : (!x, !w) -> !x
    return
  }
}

module @weight_has_another_ref {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    %other = llm.ref @k : !w
    return
  }
}

module @weight_is_already_paired {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8, paired_head = 4>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}

module @weight_is_arranged {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>] #llm.arrangement<concatenated by 8>
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}

module @keys_are_not_a_projection {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.embed %positions, %wk : (!list, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %turned_k = llm.rope halves %k, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}

module @map_mixes_in_other_columns {
  llm.weight @q : !w = [#llm.slice<"q" : f32, count = 8>]
  llm.weight @k : !w = [#llm.slice<"k" : f32, count = 8>]
  llm.cache @kv group 0 : !kv
  func.func @step(%x: !x, %table: !table, %slots: !list, %pages: !pages, %positions: !list) {
    %wq = llm.ref @q : !w
    %wk = llm.ref @k : !w
    %cache = llm.ref @kv : !kv
    %q = llm.linear %x, %wq : (!x, !w) -> !x
    %k = llm.linear %x, %wk : (!x, !w) -> !x
    %turned_q = llm.rope halves %q, %table : !x, !table
    %mixed = llm.map "mix"(%k, %x) : (!x, !x) -> !x { ^bb0(%a: f32, %b: f32): llm.yield %b }
    %turned_k = llm.rope halves %mixed, %table : !x, !table
    %keyed = llm.cache_write keys %turned_k, %cache, %slots : !x, !kv, !list
    %y = llm.attention %turned_q, %keyed, %pages, %positions scale 0.5 : !x, !kv, !pages, !list
    return
  }
}
