#include "compiler/codegen/function_resources.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/Regex.h>

#include <optional>

namespace ingot {
namespace {

using llvm::StringRef;

/// The number that the pattern's one group matches.
std::optional<uint32_t> findNumber(StringRef text, StringRef pattern) {
  llvm::SmallVector<StringRef> groups;
  uint32_t number = 0;
  if (llvm::Regex(pattern).match(text, &groups) && llvm::to_integer(groups[1], number, 10))
    return number;
  return std::nullopt;
}

void addKernels(StringRef messagePack, ResourcesBySymbol &found) {
  llvm::msgpack::Document document;
  if (!document.readFromBlob(messagePack, /*Multi=*/false))
    return;
  for (llvm::msgpack::DocNode &node : document.getRoot().getMap()["amdhsa.kernels"].getArray()) {
    llvm::msgpack::MapDocNode &kernel = node.getMap();
    const auto number = [&](StringRef key) { return static_cast<uint32_t>(kernel[key].getUInt()); };
    found[kernel[".name"].getString().str()] = {.registers = number(".vgpr_count"),
                                                .sharedBytes = number(".group_segment_fixed_size"),
                                                .stackBytes =
                                                    number(".private_segment_fixed_size")};
  }
}

} // namespace

ResourcesBySymbol readPtxasReport(std::string_view report) {
  ResourcesBySymbol found;
  for (const StringRef entry : llvm::drop_begin(llvm::split(report, "Compiling entry function '")))
    if (const auto registers = findNumber(entry, "Used ([0-9]+) registers"))
      found[entry.split('\'').first.str()] = {
          .registers = *registers,
          .sharedBytes = findNumber(entry, "([0-9]+) bytes smem").value_or(0),
          .stackBytes = findNumber(entry, "([0-9]+) bytes stack frame").value_or(0)};
  return found;
}

ResourcesBySymbol readCodeObjectMetadata(std::string_view codeObject) {
  // LLD has just written it, so it is well formed.
  const auto file = llvm::cantFail(llvm::object::ELF64LEFile::create(codeObject));
  ResourcesBySymbol found;
  for (const auto &section : llvm::cantFail(file.sections())) {
    if (section.sh_type != llvm::ELF::SHT_NOTE)
      continue;
    llvm::Error error = llvm::Error::success();
    for (const auto &note : file.notes(section, error))
      if (note.getName() == "AMDGPU" && note.getType() == llvm::ELF::NT_AMDGPU_METADATA)
        addKernels(note.getDescAsStringRef(section.sh_addralign), found);
    llvm::cantFail(std::move(error));
  }
  return found;
}

} // namespace ingot
