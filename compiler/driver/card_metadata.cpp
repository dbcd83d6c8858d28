#include "compiler/driver/card_metadata.h"

#include <llvm/ADT/StringSwitch.h>

namespace ingot {
namespace {

/// Nominal, for dense 16-bit products with f32 sums, which a GeForce runs at half of its f16 rate.
uint64_t teraflopsOf(llvm::StringRef card) {
  return llvm::StringSwitch<uint64_t>(card)
      .Cases({"a100", "a100-40gb"}, 312)
      .Case("rtx3090", 71)
      .Case("a10", 125)
      .Case("rtx3060", 25)
      .Case("agx-orin", 43)
      .Case("l40s", 362)
      .Case("rtx4090", 165)
      .Case("l4", 121)
      .Cases({"h100", "h200"}, 989)
      .Case("b200", 2250)
      .Case("rtx5090", 209)
      .Case("mi250x", 191)
      .Case("mi210", 181)
      .Case("mi300x", 1307)
      .Case("rx7900xtx", 123)
      .Default(0);
}

} // namespace

std::unique_ptr<fb::CardT> describeCard(const kernels::gpu::Card &card) {
  auto out = std::make_unique<fb::CardT>();
  out->name = card.name;
  out->multiprocessors = card.multiprocessors;
  out->bytes_per_s = card.gigabytesPerSecond * 1'000'000'000;
  out->flops_per_s = teraflopsOf(card.name) * 1'000'000'000'000;
  return out;
}

} // namespace ingot
