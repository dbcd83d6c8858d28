ingot_tablegen(ingot_llm_ods ops.td
  FLAGS -dialect=llm -attrdefs-dialect=llm -typedefs-dialect=llm
  OUTPUTS dialect-decls dialect.h.inc dialect-defs dialect.cpp.inc
          enum-decls enums.h.inc enum-defs enums.cpp.inc
          attrdef-decls attributes.h.inc attrdef-defs attributes.cpp.inc
          typedef-decls types.h.inc typedef-defs types.cpp.inc
          op-decls ops.h.inc op-defs ops.cpp.inc)
ingot_mlir_library(ingot_llm_dialect SOURCES dialect.cpp encoding.cpp verifiers.cpp
                   LINK ingot_llm_ods)
