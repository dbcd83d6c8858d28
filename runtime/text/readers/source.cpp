#include "runtime/text/readers/source.h"

#include "runtime/text/readers/bpe_reader.h"
#include "runtime/text/readers/tokenizer_class.h"

namespace ingot::text {
namespace {

namespace fs = std::filesystem;

constexpr const char *kQwen2Pattern = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|)"
                                      R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

Json byteLevelStages(TokenizerClass tokenizerClass, bool prefixSpace) {
  const bool qwen2 = tokenizerClass == TokenizerClass::Qwen2;
  Json steps = Json::array();
  if (qwen2)
    steps.push_back(
        {{"type", "Split"}, {"pattern", {{"Regex", kQwen2Pattern}}}, {"behavior", "Isolated"}});
  steps.push_back(
      {{"type", "ByteLevel"}, {"add_prefix_space", prefixSpace}, {"use_regex", !qwen2}});

  Json stages;
  if (tokenizerClass != TokenizerClass::Gpt2)
    stages["normalizer"]["type"] = "NFC";
  stages["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", steps}};
  stages["decoder"]["type"] = "ByteLevel";
  return stages;
}

} // namespace

SideFiles::SideFiles(const fs::path &folder)
    : config(JsonFile::readIfPresent(folder / "tokenizer_config.json")),
      specialTokensMap(JsonFile::readIfPresent(folder / "special_tokens_map.json")),
      addedTokens(JsonFile::readIfPresent(folder / "added_tokens.json")) {}

TokenizerFiles SideFiles::with(const Setting &tokenizer, const Setting &defaults) const {
  return {tokenizer, config.root(), specialTokensMap.root(), addedTokens.root(), defaults};
}

void readSpecialTokens(const TokenizerFiles &files, TokenizerSource &source) {
  source.added = readAddedTokens(files);
  // transformers heeds these two only where there is no tokenizer.json.
  if (files.tokenizer.isNull()) {
    if (files.config["add_bos_token"].boolean(false))
      source.bos = readRole(files, "bos_token");
    if (files.config["add_eos_token"].boolean(false))
      source.eos = readRole(files, "eos_token");
  }
  if (const std::optional<std::string> eos = readRole(files, "eos_token"))
    source.endTokens.push_back(*eos);
}

TokenizerSource readTokenizerJson(const fs::path &path, const SideFiles &side) {
  TokenizerSource source;
  source.stages = JsonFile::read(path);
  source.bpe = readBpe(source.stages.root()["model"]);
  readSpecialTokens(side.with(source.stages.root(), Setting()), source);
  return source;
}

TokenizerSource readVocabAndMerges(const fs::path &path, const SideFiles &side) {
  const JsonFile modelConfig = JsonFile::readIfPresent(path.parent_path() / "config.json");
  const Setting config = side.config.root();
  const TokenizerClass tokenizerClass = byteLevelClass(config, modelConfig.root());
  TokenizerSource source;
  source.bpe = readBpe(path, path.parent_path() / "merges.txt");
  source.stages = {path,
                   byteLevelStages(tokenizerClass, config["add_prefix_space"].boolean(false))};
  const JsonFile defaults{path, defaultRoles(tokenizerClass)};
  readSpecialTokens(side.with(Setting(), defaults.root()), source);
  return source;
}

} // namespace ingot::text
