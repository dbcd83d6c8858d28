#include "runtime/text/tokenizer_compiler.h"

#include "runtime/support/log.h"
#include "runtime/support/text_format.h"
#include "runtime/text/added_token_reader.h"
#include "runtime/text/bpe_reader.h"
#include "runtime/text/byte_alphabet.h"
#include "runtime/text/normalizer.h"
#include "runtime/text/pipeline_reader.h"
#include "runtime/text/token_table.h"
#include "runtime/text/tokenizer.h"

#include <map>
#include <set>

namespace ingot {
namespace {

namespace fs = std::filesystem;
using fb::text::AddedFlags;
using fb::text::TokenizerT;
using fb::text::TokenKind;
using text::DeclaredToken;

/// Far above any real tokenizer, and low enough that the result fits in a FlatBuffer.
constexpr uintmax_t kMaxFileBytes = uintmax_t{128} << 20;

/// A JSON file and the owner of its values.
class JsonFile {
public:
  JsonFile(const fs::path &path, bool required) : path_(path) {
    std::error_code error;
    if (!required && !fs::exists(fs::symlink_status(path, error)))
      return;
    if (const uintmax_t size = fs::file_size(path, error); !error && size > kMaxFileBytes)
      refuse("{} is {}, but Ingot reads at most {}", path.string(), formatBytes(size),
             formatBytes(kMaxFileBytes));
    json_ = readJsonObject(path);
  }

  text::Setting root() const { return {json_, path_.string()}; }

private:
  fs::path path_;
  Json json_;
};

struct AddedVocabulary {
  std::map<int32_t, DeclaredToken> byId;
  /// Content that any declaration has called special.
  std::set<std::string, std::less<>> special;
};

/// As `tokenizers` does: a token keeps its id in the vocabulary, or else takes the next free one.
AddedVocabulary numberAddedTokens(const std::vector<DeclaredToken> &declared,
                                  const text::Vocabulary &vocabulary) {
  AddedVocabulary added;
  text::Vocabulary idOf = vocabulary;
  auto nextId = static_cast<int32_t>(vocabulary.size());
  bool warned = false;
  for (const DeclaredToken &token : declared) {
    const auto [entry, isNew] = idOf.emplace(token.content, nextId);
    nextId += isNew ? 1 : 0;
    if (token.id && *token.id != entry->second && !std::exchange(warned, true))
      log::warn("added token {} is listed with id {}, but gets id {}, as it does in transformers",
                describe(token.content), *token.id, entry->second);
    added.byId[entry->second] = token;
    if (token.special)
      added.special.insert(token.content);
  }
  return added;
}

/// The text that an added token matches, and decodes to.
std::string patternOf(const DeclaredToken &token, const TokenizerT &tokenizer) {
  std::string pattern = token.content;
  if (token.normalized)
    for (const auto &normalizer : tokenizer.normalizers)
      text::normalize(pattern, normalizer->kind);
  return pattern;
}

void addTokens(const text::Vocabulary &vocabulary, const AddedVocabulary &added,
               TokenizerT &tokenizer) {
  std::map<int32_t, std::string> spellings;
  for (const auto &[spelling, id] : vocabulary)
    spellings.emplace(id, spelling);
  for (const auto &[id, token] : added.byId)
    spellings[id] = patternOf(token, tokenizer);
  tokenizer.tokens.resize(static_cast<size_t>(spellings.rbegin()->first) + 1);
  for (const auto &[id, spelling] : spellings)
    tokenizer.tokens[id] = {text::addToPool(tokenizer, text::bytesOfSpelling(spelling)),
                            added.special.contains(spelling) ? TokenKind::Special
                                                             : TokenKind::Ordinary};
}

std::vector<fb::text::AddedToken> sortedPatterns(const AddedVocabulary &added, bool normalized,
                                                 bool splitSpecial, TokenizerT &tokenizer) {
  const auto flagIf = [](bool set, AddedFlags flag) { return set ? flag : AddedFlags::NONE; };
  std::map<std::string, int32_t> idOf;
  for (const auto &[id, token] : added.byId) {
    if (token.normalized != normalized)
      continue;
    if (const auto [other, isNew] = idOf.emplace(patternOf(token, tokenizer), id); !isNew)
      refuse("added tokens {} and {} are the same text once normalized, {}", other->second, id,
             describe(other->first));
  }
  std::vector<fb::text::AddedToken> patterns;
  for (const auto &[pattern, id] : idOf) {
    const DeclaredToken &token = added.byId.at(id);
    const AddedFlags flags =
        flagIf(token.singleWord, AddedFlags::SingleWord) |
        flagIf(token.stripLeft, AddedFlags::StripLeft) |
        flagIf(token.stripRight, AddedFlags::StripRight) |
        flagIf(splitSpecial && added.special.contains(token.content), AddedFlags::NeverMatches);
    patterns.emplace_back(text::addToPool(tokenizer, pattern), id, flags);
  }
  return patterns;
}

TokenizerT readTokenizer(const text::TokenizerFiles &files) {
  TokenizerT tokenizer;
  tokenizer.min_reader_version = 1;
  const text::Setting model = files.tokenizer["model"];
  const text::Vocabulary vocabulary = text::readVocabulary(model);
  text::readTextStages(files.tokenizer, files.config, tokenizer);

  const AddedVocabulary added = numberAddedTokens(text::readAddedTokens(files), vocabulary);
  addTokens(vocabulary, added, tokenizer);
  const bool splitSpecial = files.config["split_special_tokens"].boolean(false);
  tokenizer.raw_added_tokens = sortedPatterns(added, false, splitSpecial, tokenizer);
  tokenizer.normalized_added_tokens = sortedPatterns(added, true, splitSpecial, tokenizer);

  text::readBpe(model, vocabulary, tokenizer);
  text::readPostProcessor(files.tokenizer["post_processor"], tokenizer);
  return tokenizer;
}

std::vector<uint8_t> compile(const fs::path &folder) {
  const JsonFile main(folder / "tokenizer.json", true);
  const JsonFile config(folder / "tokenizer_config.json", false);
  const JsonFile specialTokensMap(folder / "special_tokens_map.json", false);
  const JsonFile addedTokens(folder / "added_tokens.json", false);
  const TokenizerT tokenizer =
      readTokenizer({main.root(), config.root(), specialTokensMap.root(), addedTokens.root()});
  if (tokenizer.pool.size() > 4 * kMaxFileBytes) // Normalizing can multiply an added token's size.
    refuse("the tokens in {} take {}", folder.string(), formatBytes(tokenizer.pool.size()));

  flatbuffers::FlatBufferBuilder builder;
  fb::text::FinishTokenizerBuffer(builder, fb::text::Tokenizer::Pack(builder, &tokenizer));
  std::vector<uint8_t> buffer(builder.GetBufferPointer(),
                              builder.GetBufferPointer() + builder.GetSize());
  const Tokenizer mustLoad(buffer);
  return buffer;
}

} // namespace

std::optional<fs::path> findVocabularyFile(const fs::path &folder) {
  std::error_code ignored;
  const fs::path path = folder / "tokenizer.json";
  return fs::exists(path, ignored) ? std::optional(path) : std::nullopt;
}

std::vector<uint8_t> compileTokenizer(const fs::path &folder) {
  try {
    return compile(folder);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Refused)
      throw;
    const std::string_view fact = error.what();
    refuse("{}{} Use --tokenizer DIR to take the tokenizer from another folder, or --tokenizer "
           "none for a plan that works on token ids.",
           fact, fact.ends_with('.') ? "" : ".");
  }
}

} // namespace ingot
