ingot_tablegen(ingot_fused_ods ops.td
  FLAGS -dialect=fused
  OUTPUTS dialect-decls dialect.h.inc dialect-defs dialect.cpp.inc
          op-decls ops.h.inc op-defs ops.cpp.inc)
ingot_mlir_library(ingot_fused_dialect SOURCES dialect.cpp LINK ingot_fused_ods ingot_llm_dialect)
