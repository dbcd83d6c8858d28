#pragma once

#include <ingot/ingot.hpp>

#include <ctime>

namespace ingot::openai {

/// A loaded model, and the answers about it that need no generating. Each returns JSON, and throws
/// as Job::parse does. Thread-safe.
struct ServedModel {
  /// The name that a response gives. Throws a 404 unless `requested` is absent or one of its own.
  const std::string &resolve(const std::optional<std::string> &requested) const;

  /// /v1/models and /v1/models/NAME.
  std::string listNames() const;
  std::string describeName(const std::string &name) const;

  /// /tokenize and /detokenize, which are vLLM's.
  std::string tokenize(std::string_view body) const;
  std::string detokenize(std::string_view body) const;

  api::Plan plan;
  api::Engine engine;
  /// At least one.
  std::vector<std::string> names;
  /// With this many choices unfinished, the engine's queue is full.
  size_t capacity;
  int64_t loadTime = std::time(nullptr);
};

} // namespace ingot::openai
