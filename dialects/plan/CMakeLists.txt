ingot_tablegen(ingot_plan_ods ops.td
  FLAGS -dialect=plan -attrdefs-dialect=plan -typedefs-dialect=plan
  OUTPUTS dialect-decls dialect.h.inc dialect-defs dialect.cpp.inc
          attrdef-decls attributes.h.inc attrdef-defs attributes.cpp.inc
          typedef-decls types.h.inc typedef-defs types.cpp.inc
          op-decls ops.h.inc op-defs ops.cpp.inc)
ingot_mlir_library(ingot_plan_dialect SOURCES dialect.cpp LINK ingot_plan_ods ingot_fused_dialect)
