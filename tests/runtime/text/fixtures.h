#pragma once

#include "runtime/support/json.h"
#include "runtime/text/tokenizer.h"

#include <vector>

namespace ingot::test {

using Ids = std::vector<int32_t>;

/// The lines that make_fixtures.py wrote: first the base tokenizers' files and the texts, then the
/// cases. INGOT_TOKENIZER_FIXTURES names another such file.
const std::vector<Json> &fixtures();

const Json &fixtureCase(const std::string &name);

/// {file name: content}. The content of a .model file is in hexadecimal.
const Json &baseFiles(const std::string &base);

/// Compiles a base tokenizer after a JSON merge patch over its files.
std::vector<uint8_t> compilePatched(const Json &patch, const std::string &base = "bytes");

std::vector<uint8_t> compileCase(const Json &fixture);

/// A fixture's tokenizer, with the buffer that it reads.
struct LoadedCase {
  explicit LoadedCase(const std::string &name) : buffer(compileCase(fixtureCase(name))) {}

  std::vector<uint8_t> buffer;
  Tokenizer tokenizer{buffer};
};

/// By the JSON library's decoder, which shares nothing with ours.
bool isUtf8(const std::string &text);

std::string repeated(std::string_view unit, size_t count);

} // namespace ingot::test
