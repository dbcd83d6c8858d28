#include "tests/kernels/loaded_model.h"

#include "compiler/driver/compile.h"
#include "tests/support/scratch_folder.h"

#include <numeric>

namespace ingot::test {

using kernels::cpu::findTarget;

std::string Variant::name() const {
  std::string text = target + "_" + weights + (exact ? "_exact" : "");
  std::ranges::replace_if(text, [](char c) { return c == '-' || c == ':'; }, '_');
  return text;
}

CompileOptions Variant::options() const {
  const bool portable = target.starts_with("portable-");
  kernels::cpu::Target description = findTarget(portable ? "host" : target);
  if (portable) {
    description.lanes = std::stoi(target.substr(target.find('-') + 1));
    description.registers = 32;
    description.dot = kernels::cpu::DotProduct::Portable;
  }
  CompileOptions options;
  options.targets = {description};
  options.tokenizer = "none";
  options.exact = exact;
  options.maxBatch = options.maxStepTokens;
  if (weights.starts_with("int"))
    options.quantizeBits = std::stoi(weights.substr(3));
  else
    options.dtype = weights;
  return options;
}

std::vector<Variant> everyVariant() {
  std::vector<Variant> variants = {
      {"host", "f32", true}, {"host", "int8", true}, {"host", "int4", true}};
  for (const char *target : {"host", "x86-64-v2", "x86-64-v4", "cpu:alderlake",
                             "cpu:icelake-server", "portable-4", "portable-16"})
    for (const char *weights : {"f16", "bf16", "int8", "int4"})
      variants.push_back({target, weights});
  return variants;
}

void VariantTest::SetUp() {
  const kernels::cpu::Target host = findTarget("host");
  const kernels::cpu::Target wanted = GetParam().options().targets.front();
  for (const std::string &feature : wanted.features)
    if (!llvm::is_contained(host.features, feature))
      GTEST_SKIP() << "this CPU lacks " << feature;
}

std::vector<ModelShape> awkwardShapes() {
  return {{.hidden = 49, .intermediate = 77, .heads = 7, .kvHeads = 1, .headSize = 10},
          {.hidden = 33, .intermediate = 16, .heads = 3, .kvHeads = 3, .headSize = 2},
          {.hidden = 64, .intermediate = 40, .heads = 2, .kvHeads = 2, .headSize = 80},
          {.hidden = 64, .intermediate = 48, .heads = 8, .kvHeads = 2, .headSize = 24},
          {.hidden = 32, .intermediate = 32, .heads = 8, .kvHeads = 1, .headSize = 256}};
}

Plan compileModel(const RandomModel &model, const CompileOptions &options) {
  const ScratchFolder folder;
  model.save(folder.path());
  CompileOptions complete = options;
  complete.model = folder.path();
  compilePlan(complete, folder.path() / "model.plan");
  return Plan::open(folder.path() / "model.plan");
}

Logits scoreAlone(Executor &executor, const std::vector<int32_t> &tokens, size_t chunk) {
  PageTable pages(tokens.size() / executor.limits().pageTokens + 1);
  std::iota(pages.begin(), pages.end(), 0);
  Logits logits;
  while (logits.size() < tokens.size()) {
    const auto count = static_cast<int32_t>(std::min(chunk, tokens.size() - logits.size()));
    const StepSequence sequence{std::span(tokens).subspan(logits.size(), count),
                                static_cast<int32_t>(logits.size()),
                                {&pages, 1},
                                count};
    executor.run({&sequence, 1});
    for (int32_t row = 0; row < count; ++row)
      logits.emplace_back(executor.logits(row).begin(), executor.logits(row).end());
  }
  return logits;
}

} // namespace ingot::test
