# The IR tests. `LIT_FILTER=fuse ctest -R passes_lit` runs only the files whose paths match.
find_program(INGOT_LIT lit REQUIRED HINTS ${LLVM_TOOLS_BINARY_DIR})

foreach(folder dialects passes)
  add_test(NAME ${folder}_lit_test
           COMMAND Python3::Interpreter -B ${INGOT_LIT} --verbose --workers=1
                   --param ingot_bin=$<TARGET_FILE_DIR:ingot-opt>
                   --param llvm_bin=${LLVM_TOOLS_BINARY_DIR}
                   --param output=${PROJECT_BINARY_DIR}/tests/lit/${folder}
                   ${CMAKE_CURRENT_LIST_DIR}/${folder})
endforeach()
