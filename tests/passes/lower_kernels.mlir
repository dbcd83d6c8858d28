// DEFINE: %{check} = FileCheck %s --implicit-check-not=arith. --implicit-check-not=scf. \
// DEFINE:   --implicit-check-not=vector. --implicit-check-not=math. --implicit-check-not=llvm.call
// RUN: ingot-opt %s --ingot-lower-kernels | %{check} --check-prefixes=CHECK,FMA
// RUN: ingot-opt %s --ingot-lower-kernels=has-fma=false \
// RUN:   | %{check} --check-prefixes=CHECK,SPLIT --implicit-check-not=llvm.intr.fma

!floats = vector<4xf32>

// CHECK-LABEL: func.func @outside_the_code_module
// CHECK-NEXT:    math.sin
func.func @outside_the_code_module(%x: f32) -> f32 {
  %y = math.sin %x : f32
  return %y : f32
}

module @code {
  // CHECK-LABEL: @loop
  // CHECK:         llvm.shufflevector
  // CHECK:         llvm.cond_br
  // CHECK:         llvm.fmul
  llvm.func @loop(%x: f32, %count: i64) -> !floats {
    %zero = arith.constant 0 : i64
    %one = arith.constant 1 : i64
    %base = vector.broadcast %x : f32 to !floats
    %power = scf.for %i = %zero to %count step %one iter_args(%product = %base) -> !floats : i64 {
      %next = arith.mulf %product, %base : !floats
      scf.yield %next : !floats
    }
    llvm.return %power : !floats
  }

  // CHECK-LABEL: @multiply_add
  // FMA-NEXT:      llvm.intr.fma(%arg0, %arg1, %arg2)
  // SPLIT-NEXT:    %[[PRODUCT:.*]] = llvm.fmul %arg0, %arg1
  // SPLIT-NEXT:    llvm.fadd %[[PRODUCT]], %arg2
  llvm.func @multiply_add(%a: !floats, %b: !floats, %c: !floats) -> !floats {
    %y = math.fma %a, %b, %c : !floats
    llvm.return %y : !floats
  }

  // CHECK-LABEL: @single_instructions
  // CHECK-NEXT:    llvm.intr.fabs
  // CHECK-NEXT:    llvm.intr.sqrt
  // CHECK-NEXT:    llvm.intr.floor
  // CHECK-NEXT:    llvm.intr.copysign
  llvm.func @single_instructions(%x: !floats) -> !floats {
    %magnitude = math.absf %x : !floats
    %root = math.sqrt %magnitude : !floats
    %whole = math.floor %root : !floats
    %y = math.copysign %whole, %x : !floats
    llvm.return %y : !floats
  }

  // CHECK-LABEL: @polynomials
  // CHECK-NOT:     llvm.intr.{{exp|tanh}}
  // CHECK:         llvm.return
  llvm.func @polynomials(%x: !floats) -> !floats {
    %exp = math.exp %x : !floats
    %tanh = math.tanh %exp : !floats
    %y = math.erf %tanh : !floats
    llvm.return %y : !floats
  }
}
