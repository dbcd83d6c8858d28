#include "kernels/cpu/target.h"

#include "runtime/support/error.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/AArch64TargetParser.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/TargetParser/X86TargetParser.h>

namespace ingot::kernels::cpu {
namespace {

using llvm::StringRef;

/// The extensions worth using. Enabling only these makes a plan's list of features complete.
constexpr std::array<StringRef, 17> kX86Features = {
    "sse3", "ssse3", "sse4.1",  "sse4.2",  "popcnt",   "avx",      "avx2",     "fma",       "f16c",
    "bmi",  "bmi2",  "avxvnni", "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"};

Target x86Target(StringRef name, StringRef cpu, llvm::function_ref<bool(StringRef)> has) {
  if (!has("sse4.2"))
    fail(ErrorKind::Usage,
         "target {} is older than x86-64-v2, the oldest that Ingot has kernels for", name.str());
  const bool avx2 = has("avx2");
  const bool avx512 = has("avx512f") && has("avx512bw") && has("avx512dq") && has("avx512vl");
  const bool vnni = avx512 ? has("avx512vnni") : avx2 && has("avxvnni");
  std::vector<std::string> features;
  for (StringRef feature : kX86Features)
    if (has(feature) && (avx512 || !feature.starts_with("avx512")))
      features.push_back(feature.str());
  return {.name = name.str(),
          .architecture = "x86_64",
          .tuning = cpu.str(),
          .features = features,
          .lanes = avx512 ? 16 : (avx2 ? 8 : 4),
          .registers = avx512 ? 32 : 16,
          .dot = vnni ? DotProduct::Vnni : DotProduct::Pairs,
          .hasFma = has("fma"),
          .convertsF16 = has("f16c")};
}

Target aarch64Target(StringRef name, StringRef cpu) {
  return {.name = name.str(),
          .architecture = "aarch64",
          .tuning = cpu.str(),
          .features = {"neon"},
          .lanes = 4,
          .registers = 32,
          .dot = DotProduct::Portable,
          .hasFma = true,
          .convertsF16 = true};
}

bool isX86(StringRef cpu) {
  return llvm::X86::parseArchX86(cpu, /*Only64Bit=*/true) != llvm::X86::CK_None;
}

Target hostTarget() {
  const StringRef cpu = llvm::sys::getHostCPUName();
  const std::string name = "host (" + cpu.str() + ")";
  if (llvm::Triple(llvm::sys::getProcessTriple()).isAArch64())
    return aarch64Target(name, cpu);
  // A virtual machine may hide features that its CPU's name implies.
  const llvm::StringMap<bool> present = llvm::sys::getHostCPUFeatures();
  return x86Target(name, cpu, [&](StringRef feature) { return present.lookup(feature); });
}

} // namespace

std::optional<Target> findTarget(StringRef name) {
  if (name == "host")
    return hostTarget();
  if (name == "aarch64")
    return aarch64Target(name, "generic");
  StringRef cpu = name;
  const bool namesCpu = cpu.consume_front("cpu:") || name.starts_with("x86-64-v");
  if (namesCpu && isX86(cpu)) {
    llvm::SmallVector<StringRef> implied;
    llvm::X86::getFeaturesForCPU(cpu, implied);
    llvm::StringMap<bool> present;
    for (StringRef feature : implied) {
      present[feature] = true;
      llvm::X86::updateImpliedFeatures(feature, true, present);
    }
    return x86Target(name, cpu, [&](StringRef feature) { return present.lookup(feature); });
  }
  // Every architecture has a CPU called generic.
  if (namesCpu && cpu != "generic" && llvm::AArch64::parseCpu(cpu))
    return aarch64Target(name, cpu);
  return std::nullopt;
}

} // namespace ingot::kernels::cpu
