// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-lower-kernels

module {
  module @code {
    llvm.func @no_expansion(%x: f32) -> f32 {
      // expected-error @below {{'math.sin' op would call a maths library, which kernels cannot import}}
      %y = math.sin %x : f32
      llvm.return %y : f32
    }
  }
}

// -----

module {
  module @code {
    llvm.func @no_expansion_for_f64(%x: f64) -> f64 {
      // expected-error @below {{'math.exp' op would call a maths library, which kernels cannot import}}
      %y = math.exp %x : f64
      llvm.return %y : f64
    }
  }
}

// -----

module {
  module @code {
    llvm.func @remainder(%x: f32) -> f32 {
      // expected-error @below {{'arith.remf' op would call a maths library, which kernels cannot import}}
      %y = arith.remf %x, %x : f32
      llvm.return %y : f32
    }
  }
}
