#ifndef INGOT_PLAN_OPS
#define INGOT_PLAN_OPS

include "dialects/llm/types.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::ingot::plan";
  let summary = "A step as the runtime replays it: memory at fixed offsets, and dispatches";
  let dependentDialects = ["::ingot::fused::FusedDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Plan_MemoryType : TypeDef<Plan_Dialect, "Memory"> {
  let mnemonic = "memory";
  let summary = "bytes that a dispatch can bind";
}

def Plan_EventType : TypeDef<Plan_Dialect, "Event"> {
  let mnemonic = "event";
  let summary = "the end of a dispatch";
}

def Plan_GridAttr : AttrDef<Plan_Dialect, "Grid"> {
  let mnemonic = "grid";
  let summary = "A kernel's tasks: blocks of rows, by columns";
  let parameters = (ins "int64_t":$block_rows, "int64_t":$columns, "int64_t":$scratch_bytes);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Plan_LaunchAttr : AttrDef<Plan_Dialect, "Launch"> {
  let mnemonic = "launch";
  let summary = "How a GPU runs a kernel in steps of up to `max_tokens` tokens";
  let parameters = (ins "int64_t":$max_tokens, StringRefParameter<>:$function,
                        "int64_t":$blocks_x, "int64_t":$blocks_y, "int64_t":$threads);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Plan_AttentionTilingAttr : AttrDef<Plan_Dialect, "AttentionTiling"> {
  let mnemonic = "attention_tiling";
  let summary = "How the runtime must cut attention into work items";
  let parameters = (ins "int64_t":$item_tokens, "int64_t":$segment_keys,
                        "int64_t":$split_segments);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Plan_Bytes : ConfinedAttr<I64Attr, [IntNonNegative]> {
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
}

class Plan_Op<string mnemonic, list<Trait> traits = []> : Op<Plan_Dialect, mnemonic, traits>;

def Plan_KernelOp : Plan_Op<"kernel", [Symbol, IsolatedFromAbove, SingleBlock, NoTerminator]> {
  let summary = "One fused op, shared by every dispatch that would repeat it";
  let description = [{
    Its bindings are the region's arguments, then each result that does not update one in place.
    Once its code is generated it has a CPU's grid, or a GPU's launch for each size of step.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, OptionalAttr<Plan_GridAttr>:$grid,
                       OptionalAttr<TypedArrayAttrBase<Plan_LaunchAttr, "launches">>:$launches);
  let regions = (region SizedRegion<1>:$definition);
  let assemblyFormat = [{
    $sym_name (`grid` $grid^)? (`launches` $launches^)? attr-dict-with-keyword $definition
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Operation *getFusedOp() { return &getDefinition().front().front(); }
    ::llvm::SmallVector<::mlir::Value> getBindings();
  }];
}

def Plan_ProgramOp : Plan_Op<"program", [IsolatedFromAbove, SingleBlock, NoTerminator,
                                         NoRegionArguments]> {
  let summary = "The step. Its dispatches are in an order that satisfies their dependencies";
  let arguments = (ins Plan_AttentionTilingAttr:$attention);
  let regions = (region SizedRegion<1>:$step);
  let assemblyFormat = "`attention` $attention attr-dict-with-keyword $step";
  let hasRegionVerifier = 1;
}

class Plan_StepOp<string mnemonic, list<Trait> traits = []>
    : Plan_Op<mnemonic, traits # [HasParent<"ProgramOp">]>;

/// Memory with a place in the weights, the step buffer or the arena, once that is planned.
class Plan_PlacedOp<string mnemonic, dag identity, string format, list<Trait> traits = []>
    : Plan_StepOp<mnemonic, traits> {
  let arguments = !con(identity, (ins Plan_Bytes:$bytes, OptionalAttr<Plan_Bytes>:$offset));
  let results = (outs Plan_MemoryType:$memory);
  let assemblyFormat = format # " `bytes` $bytes (`offset` $offset^)? attr-dict";
}

def Plan_WeightOp : Plan_PlacedOp<"weight", (ins FlatSymbolRefAttr:$symbol), "$symbol",
                                  [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "An `llm.weight`, packed for the target";
}

def Plan_InputOp : Plan_PlacedOp<"input", (ins Llm_InputKind:$kind, I32Attr:$group),
                                 "$kind `group` $group"> {
  let summary = "A section of the step buffer";
}

def Plan_BufferOp : Plan_PlacedOp<"buffer", (ins), ""> {
  let summary = "A part of the arena, live from its first use to its last";
}

def Plan_CacheOp : Plan_StepOp<"cache", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "The pages of an `llm.cache`; their number is chosen at load";
  let arguments = (ins FlatSymbolRefAttr:$symbol, Plan_Bytes:$page_bytes);
  let results = (outs Plan_MemoryType:$memory);
  let assemblyFormat = "$symbol `page_bytes` $page_bytes attr-dict";
}

def Plan_DispatchOp : Plan_StepOp<"dispatch", [AttrSizedOperandSegments,
                                               DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel; `writes` lists the bindings that it changes";
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<Plan_MemoryType>:$bindings,
                       DenseI32ArrayAttr:$writes, Variadic<Plan_EventType>:$after);
  let results = (outs Plan_EventType:$done);
  let assemblyFormat = [{
    $kernel `(` $bindings `)` `writes` $writes (`after` `(` $after^ `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def Plan_OutputOp : Plan_StepOp<"output"> {
  let summary = "Rows that the runtime reads after the step";
  let arguments = (ins StrAttr:$label, Plan_MemoryType:$buffer, Llm_Domain:$domain,
                       Plan_Bytes:$columns, Plan_Bytes:$row_bytes);
  let assemblyFormat = [{
    $label $buffer `over` $domain `columns` $columns `row_bytes` $row_bytes attr-dict
  }];
  let hasVerifier = 1;
}

#endif
