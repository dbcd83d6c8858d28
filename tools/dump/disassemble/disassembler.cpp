#include "tools/dump/disassemble/disassembler.h"

#include "runtime/support/error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrAnalysis.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/TargetSelect.h>

#include <map>

namespace ingot {
namespace {

using llvm::StringRef;

template <typename T>
T orRefuse(llvm::Expected<T> result) {
  if (!result)
    refuse("{}", llvm::toString(result.takeError()));
  return std::move(*result);
}

struct Function {
  uint64_t address;
  llvm::ArrayRef<uint8_t> code;
};

Function findFunction(Bytes image, std::string_view name) {
  const auto file = orRefuse(llvm::object::ELF64LEObjectFile::create(
      {llvm::toStringRef(llvm::ArrayRef(image.data(), image.size())), "code"}));
  for (const llvm::object::ELFSymbolRef symbol : file.getDynamicSymbolIterators()) {
    const llvm::object::section_iterator section = orRefuse(symbol.getSection());
    if (orRefuse(symbol.getName()) != StringRef(name) || section == file.section_end())
      continue;
    const uint64_t address = orRefuse(symbol.getAddress());
    const StringRef content = orRefuse(section->getContents());
    return {address, llvm::arrayRefFromStringRef(
                         content.substr(address - section->getAddress(), symbol.getSize()))};
  }
  refuse("it has no such symbol");
}

llvm::Triple tripleOf(const fb::Target &target) {
  const StringRef architecture = view(target.architecture());
  if (target.device() == fb::DeviceKind::Hip && architecture.starts_with("gfx"))
    return llvm::Triple("amdgcn-amd-amdhsa");
  if (architecture == "x86_64" || architecture == "aarch64")
    return llvm::Triple(architecture + "-unknown-linux-gnu");
  refuse("its architecture is '{:.64}', which Ingot does not compile for", architecture.str());
}

/// LLVM's parts for one architecture. Not thread-safe.
class Decoder {
public:
  explicit Decoder(const fb::Target &target) : triple_(tripleOf(target)) {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllDisassemblers();
    std::string problem;
    const llvm::Target *backEnd = llvm::TargetRegistry::lookupTarget(triple_, problem);
    if (!backEnd)
      fail(ErrorKind::Machine, "this LLVM lacks {}: {}", triple_.str(), problem);
    registers_.reset(backEnd->createMCRegInfo(triple_));
    syntax_.reset(backEnd->createMCAsmInfo(*registers_, triple_, {}));
    instructions_.reset(backEnd->createMCInstrInfo());
    processor_.reset(backEnd->createMCSubtargetInfo(
        triple_, triple_.isAMDGCN() ? view(target.architecture()) : "", ""));
    context_ = std::make_unique<llvm::MCContext>(triple_, syntax_.get(), registers_.get(),
                                                 processor_.get());
    disassembler_.reset(backEnd->createMCDisassembler(*processor_, *context_));
    analysis_.reset(backEnd->createMCInstrAnalysis(instructions_.get()));
    printer_.reset(backEnd->createMCInstPrinter(triple_, syntax_->getAssemblerDialect(), *syntax_,
                                                *instructions_, *registers_));
    printer_->setPrintBranchImmAsAddress(true);
  }

  struct Line {
    uint64_t address = 0;
    uint64_t size = 0;
    std::string text;
    std::optional<uint64_t> branchTarget;
  };

  Line decode(llvm::ArrayRef<uint8_t> code, uint64_t address) const {
    Line line{address, 0, "(unknown)", std::nullopt};
    llvm::MCInst instruction;
    if (disassembler_->getInstruction(instruction, line.size, code, address, llvm::nulls()) !=
        llvm::MCDisassembler::Fail) {
      std::string text;
      llvm::raw_string_ostream stream(text);
      printer_->printInst(&instruction, address, "", *processor_, stream);
      line.text = StringRef(text).trim().str();
      llvm::replace(line.text, '\t', ' ');
      if (uint64_t target = 0; analysis_->isBranch(instruction) &&
                               analysis_->evaluateBranch(instruction, address, line.size, target))
        line.branchTarget = target;
    }
    line.size = std::clamp<uint64_t>(line.size, 1, code.size());
    return line;
  }

private:
  llvm::Triple triple_;
  std::unique_ptr<llvm::MCRegisterInfo> registers_;
  std::unique_ptr<llvm::MCAsmInfo> syntax_;
  std::unique_ptr<llvm::MCInstrInfo> instructions_;
  std::unique_ptr<llvm::MCSubtargetInfo> processor_;
  std::unique_ptr<llvm::MCContext> context_;
  std::unique_ptr<llvm::MCDisassembler> disassembler_;
  std::unique_ptr<llvm::MCInstrAnalysis> analysis_;
  std::unique_ptr<llvm::MCInstPrinter> printer_;
};

/// With a label wherever a branch leads, so that loops stand out.
std::string listingOf(const std::vector<Decoder::Line> &lines) {
  std::map<uint64_t, std::string> labels;
  for (const Decoder::Line &line : lines)
    if (line.branchTarget)
      labels.try_emplace(*line.branchTarget);
  for (auto [number, label] : llvm::enumerate(labels))
    label.second = fmt::format("L{}", number);

  std::string listing;
  for (const Decoder::Line &line : lines) {
    if (labels.contains(line.address))
      listing += labels[line.address] + ":\n";
    listing += fmt::format("{:8x}:  {}{}\n", line.address, line.text,
                           line.branchTarget ? " <" + labels[*line.branchTarget] + ">" : "");
  }
  return listing;
}

} // namespace

std::string disassemble(const Plan &plan, const fb::Program &program, std::string_view symbol) {
  try {
    const Decoder decoder(*program.target());
    const auto [address, code] = findFunction(plan.segment(program.code_segment()), symbol);
    std::vector<Decoder::Line> lines;
    for (uint64_t offset = 0; offset < code.size(); offset += lines.back().size)
      lines.push_back(decoder.decode(code.drop_front(offset), address + offset));
    return listingOf(lines);
  } catch (const Error &error) {
    fail(error.kind(), "cannot disassemble {:.256} in {}: {}. Compile the plan again.", symbol,
         plan.name(), error.what());
  }
}

} // namespace ingot
