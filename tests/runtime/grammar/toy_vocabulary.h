#pragma once

#include "runtime/grammar/grammar.h"
#include "runtime/support/json.h"
#include "runtime/text/tokenizer.h"
#include "runtime/text/tokenizer_compiler.h"
#include "runtime/text/unicode.h"
#include "tests/support/scratch_folder.h"

namespace ingot::test {

/// Ids 0 to 255 are the bytes. Then come tokens that straddle JSON's parts, and two special ones.
struct ToyVocabulary {
  static constexpr int32_t kCalls = 400;
  static constexpr int32_t kEndOfText = 401;

  /// The character that stands for a byte in a byte-level vocabulary.
  static std::string spelling(std::string_view bytes) {
    std::string text;
    for (const uint8_t byte : bytes)
      text::appendUtf8(text, byte <= 0x20                   ? 0x100 + byte
                             : byte >= 0x7f && byte <= 0xa0 ? 0x121 + byte - 0x7f
                             : byte == 0xad                 ? 0x143
                                                            : byte);
    return text;
  }

  static std::vector<uint8_t> compile() {
    Json vocab;
    for (int byte = 0; byte < 256; ++byte)
      vocab[spelling(std::string(1, static_cast<char>(byte)))] = byte;
    int32_t id = 256;
    for (const char *token : {"{\"",
                              "\":",
                              "\": \"",
                              "\",",
                              "\"}",
                              "\"]",
                              "},",
                              "}}",
                              "[[",
                              "]]",
                              "],[",
                              "{}",
                              "[]",
                              "\"\"",
                              "\"a\"",
                              "\n  ",
                              "  ",
                              ",\n",
                              "true",
                              "null",
                              "10",
                              "00",
                              ".5",
                              "e-",
                              "1,2,3",
                              "ab",
                              "abc",
                              "name",
                              " the",
                              "é",
                              "日本",
                              "😀",
                              "\xf0\x9f",
                              "\x98\x80",
                              "a\xe6",
                              "\x97\xa5\"",
                              "\\n",
                              "\\u",
                              "\\\"",
                              "\\ud83d",
                              "d8",
                              "[CALL",
                              "abcdefghijklmnopqrstuvwx",
                              "abcdefghijklmnopqrstuvwxyz"})
      vocab[spelling(token)] = id++;
    vocab["[CALLS]"] = kCalls;
    vocab["<end>"] = kEndOfText;

    Json file = Json::parse(R"({"decoder": {"type": "ByteLevel"}, "model": {"type": "BPE"},
      "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false}})");
    file["model"]["vocab"] = vocab;
    file["model"]["merges"] = Json::array();
    for (const char *special : {"[CALLS]", "<end>"})
      file["added_tokens"].push_back(
          {{"id", vocab[special]}, {"content", special}, {"special", true}, {"normalized", false}});
    const ScratchFolder folder;
    folder.write("tokenizer.json", file.dump());
    return compileTokenizer(folder.path());
  }

  std::vector<int32_t> allowed(grammar::Matcher &matcher) const {
    std::vector<uint32_t> mask(grammar::maskWords(tokenizer.size()));
    matcher.fillMask(mask);
    std::vector<int32_t> ids;
    for (int32_t id = 0; id < tokenizer.size(); ++id)
      if (grammar::isAllowed(mask, id))
        ids.push_back(id);
    return ids;
  }

  std::vector<uint8_t> buffer = compile();
  Tokenizer tokenizer{buffer};
  grammar::Vocabulary vocabulary{tokenizer};
};

inline bool acceptBytes(grammar::Matcher &matcher, std::string_view text) {
  return std::ranges::all_of(text, [&](uint8_t byte) { return matcher.accept(byte); });
}

inline bool matches(const grammar::Grammar &grammar, std::string_view text) {
  grammar::Matcher matcher(grammar);
  return acceptBytes(matcher, text) && matcher.mayEnd();
}

} // namespace ingot::test
