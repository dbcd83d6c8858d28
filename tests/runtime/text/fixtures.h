#pragma once

#include "runtime/support/json.h"
#include "runtime/text/tokenizer.h"

#include <vector>

namespace ingot::test {

/// The lines that make_fixtures.py wrote: first the base tokenizer's files and the texts, then the
/// cases. INGOT_TOKENIZER_FIXTURES names another such file.
const std::vector<Json> &fixtures();

const Json &fixtureCase(const std::string &name);

/// Compiles the base tokenizer after a JSON merge patch over {file name: content}.
std::vector<uint8_t> compilePatched(const Json &patch);

std::vector<uint8_t> compileCase(const Json &fixture);

/// A fixture's tokenizer, with the buffer that it reads.
struct LoadedCase {
  explicit LoadedCase(const std::string &name) : buffer(compileCase(fixtureCase(name))) {}

  std::vector<uint8_t> buffer;
  Tokenizer tokenizer{buffer};
};

} // namespace ingot::test
