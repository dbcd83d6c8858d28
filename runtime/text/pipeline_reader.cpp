#include "runtime/text/pipeline_reader.h"

#include "runtime/support/error.h"
#include "runtime/text/pre_tokenizer.h"

namespace ingot::text {
namespace {

using fb::text::NormalizerKind;
using fb::text::PreTokenizerKind;
using fb::text::PreTokenizerT;
using fb::text::SplitBehavior;
using fb::text::TokenizerT;

/// What ByteLevel's use_regex stands for.
constexpr const char *kGpt2Pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// The components of a stage in order, with each Sequence replaced by its `listKey`.
std::vector<Setting> flatten(const Setting &stage, const std::string &listKey) {
  if (stage.isNull())
    return {};
  if (stage["type"].string() != "Sequence")
    return {stage};
  std::vector<Setting> components;
  for (const Setting &element : stage[listKey].elements())
    for (Setting &component : flatten(element, listKey))
      components.push_back(std::move(component));
  return components;
}

template <typename Value>
Value choose(const Setting &name,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  std::string known;
  for (const auto &[spelling, value] : choices) {
    if (name.string() == spelling)
      return value;
    known += fmt::format("{}{}", known.empty() ? "" : ", ", spelling);
  }
  name.reject("Ingot supports only " + known);
}

void readNormalizers(const Setting &stage, TokenizerT &tokenizer) {
  using enum NormalizerKind;
  for (const Setting &component : flatten(stage, "normalizers"))
    tokenizer.normalizers.emplace_back(std::make_unique<fb::text::NormalizerT>())->kind =
        choose<NormalizerKind>(component["type"],
                               {{"NFC", Nfc}, {"NFD", Nfd}, {"NFKC", Nfkc}, {"NFKD", Nfkd}});
}

PreTokenizerT &addStep(TokenizerT &tokenizer, PreTokenizerKind kind) {
  PreTokenizerT &step = *tokenizer.pre_tokenizers.emplace_back(std::make_unique<PreTokenizerT>());
  step.kind = kind;
  return step;
}

void readSplit(const Setting &component, TokenizerT &tokenizer) {
  using enum SplitBehavior;
  PreTokenizerT &step = addStep(tokenizer, PreTokenizerKind::Split);
  step.literal = !component["pattern"]["String"].isNull();
  const Setting pattern = component["pattern"][step.literal ? "String" : "Regex"];
  step.pattern = pattern.string();
  step.invert = component["invert"].boolean(false);
  step.behavior =
      choose<SplitBehavior>(component["behavior"], {{"Isolated", Isolated},
                                                    {"Removed", Removed},
                                                    {"MergedWithPrevious", MergedWithPrevious},
                                                    {"MergedWithNext", MergedWithNext},
                                                    {"Contiguous", Contiguous}});
  try {
    const Regex compiled(step.pattern, step.literal);
  } catch (const Error &error) {
    pattern.reject(error.what());
  }
}

void readDigits(const Setting &component, TokenizerT &tokenizer) {
  const bool individual = component["individual_digits"].boolean(false);
  addStep(tokenizer, PreTokenizerKind::Split).pattern = individual ? R"(\p{N})" : R"(\p{N}+)";
}

void readByteLevel(const Setting &component, const Setting &config, TokenizerT &tokenizer) {
  bool prefixSpace = component["add_prefix_space"].boolean(true);
  // These classes of transformers pass the option on; the generic class ignores it.
  if (const Setting name = config["tokenizer_class"]; !name.isNull())
    if (name.string().starts_with("GPT2Tokenizer") || name.string().starts_with("Qwen2Tokenizer"))
      prefixSpace = config["add_prefix_space"].boolean(prefixSpace);
  if (prefixSpace)
    addStep(tokenizer, PreTokenizerKind::PrefixSpace);
  if (component["use_regex"].boolean(true))
    addStep(tokenizer, PreTokenizerKind::Split).pattern = kGpt2Pattern;
  addStep(tokenizer, PreTokenizerKind::SpellBytes);
}

void readPreTokenizers(const Setting &stage, const Setting &config, TokenizerT &tokenizer) {
  int byteLevels = 0;
  for (const Setting &component : flatten(stage, "pretokenizers")) {
    const std::string &type = component["type"].string();
    if (type == "Split") {
      readSplit(component, tokenizer);
    } else if (type == "Digits") {
      readDigits(component, tokenizer);
    } else if (type == "ByteLevel") {
      readByteLevel(component, config, tokenizer);
      ++byteLevels;
    } else {
      component["type"].reject("Ingot supports only ByteLevel, Digits, Split");
    }
  }
  if (byteLevels != 1)
    stage.reject("must have exactly one ByteLevel step");
  if (tokenizer.pre_tokenizers.size() > PreTokenizer::kMaxSteps)
    stage.reject(fmt::format("Ingot supports at most {} steps", PreTokenizer::kMaxSteps));
}

void readTemplate(const Setting &component, TokenizerT &tokenizer) {
  int texts = 0;
  for (const Setting &piece : component["single"].elements()) {
    if (const Setting sequence = piece["Sequence"]; !sequence.isNull()) {
      if (sequence["id"].string() != "A")
        sequence["id"].reject("a single text is \"A\"");
      ++texts;
      continue;
    }
    const Setting ids = component["special_tokens"][piece["SpecialToken"]["id"].string()]["ids"];
    if (ids.isNull())
      ids.reject("the template uses it");
    for (const Setting &element : ids.elements()) {
      const int32_t id = element.tokenId();
      if (id >= std::ssize(tokenizer.tokens) ||
          tokenizer.tokens[id].kind() == fb::text::TokenKind::Absent)
        element.reject("no token has that id");
      (texts == 0 ? tokenizer.prefix_ids : tokenizer.suffix_ids).push_back(id);
    }
  }
  if (texts != 1)
    component["single"].reject("must hold the text exactly once");
}

} // namespace

void readTextStages(const Setting &file, const Setting &config, TokenizerT &tokenizer) {
  readNormalizers(file["normalizer"], tokenizer);
  readPreTokenizers(file["pre_tokenizer"], config, tokenizer);
  const std::vector<Setting> decoders = flatten(file["decoder"], "decoders");
  for (const Setting &decoder : decoders)
    if (decoder["type"].string() != "ByteLevel")
      decoder["type"].reject("Ingot supports only ByteLevel");
  if (decoders.size() != 1)
    file["decoder"].reject("must have exactly one ByteLevel step");
}

void readPostProcessor(const Setting &stage, TokenizerT &tokenizer) {
  bool hasTemplate = false;
  for (const Setting &component : flatten(stage, "processors")) {
    const Setting type = component["type"];
    if (type.string() == "ByteLevel") // It changes offsets only.
      continue;
    if (type.string() != "TemplateProcessing")
      type.reject("Ingot supports only ByteLevel, TemplateProcessing");
    if (std::exchange(hasTemplate, true))
      type.reject("Ingot supports only one template");
    readTemplate(component, tokenizer);
  }
}

} // namespace ingot::text
