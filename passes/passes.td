#ifndef INGOT_PASSES
#define INGOT_PASSES

include "mlir/Pass/PassBase.td"

def ChooseEncodings : Pass<"ingot-choose-encodings", "::mlir::ModuleOp"> {
  let summary = "Decides how the plan stores each weight";
  let options = [
    Option<"bits", "bits", "int64_t", "0", "Quantize matrices to 4 or 8 bits">,
    Option<"dtype", "dtype", "std::string", [{"auto"}], "Storage of float matrices">];
}

def PairRotary : Pass<"ingot-pair-rotary", "::mlir::ModuleOp"> {
  let summary = "Reorders query and key weights so that RoPE turns neighbouring columns";
}

def MergeProjections : Pass<"ingot-merge-projections", "::mlir::ModuleOp"> {
  let summary = "Makes one matmul of the projections that read the same input";
}

def Fuse : Pass<"ingot-fuse", "::mlir::ModuleOp"> {
  let summary = "Groups `llm` ops into kernels";
  let dependentDialects = ["::ingot::fused::FusedDialect"];
}

def Schedule : Pass<"ingot-schedule", "::mlir::ModuleOp"> {
  let summary = "Turns fused ops into dispatches of shared kernels, with their dependencies";
  let dependentDialects = ["::ingot::plan::PlanDialect"];
}

def PlanMemory : Pass<"ingot-plan-memory", "::mlir::ModuleOp"> {
  let summary = "Gives offsets to weights and inputs, and packs buffers by their lifetimes";
}

def GenerateKernels : Pass<"ingot-generate-kernels", "::mlir::ModuleOp"> {
  let summary = "Writes each kernel's function into the module @code";
  let options = [
    Option<"targetName", "target", "std::string", [{"host"}], "As for `ingot compile --target`">,
    Option<"exact", "exact", "bool", "false", "Keep activations in f32">];
}

def LowerKernels : Pass<"ingot-lower-kernels", "::mlir::ModuleOp"> {
  let summary = "Lowers the module @code to the `llvm` dialect, leaving no call to a library";
  let options = [Option<"hasFma", "has-fma", "bool", "true", "The target can fuse a multiply-add">];
}

#endif
