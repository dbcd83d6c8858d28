#pragma once

#include "runtime/engine/sampler.h"

#include <cstdint>
#include <optional>
#include <string>

/// The commands of the `ingot` program, apart from how their flags are spelled.
namespace ingot::cli {

/// The flags of every command that executes a plan.
struct ExecutionFlags {
  /// The best device present if absent.
  std::optional<std::string> device;
  std::optional<int> threads;
  std::optional<int32_t> maxContext;
  std::optional<std::string> memory;
  bool eager = false;
};

struct RunFlags {
  /// Standard input if absent.
  std::optional<std::string> prompt;
  std::optional<int32_t> maxTokens;
  SamplingOptions sampling;
  std::optional<uint64_t> seed;
};

struct ScoreFlags {
  /// Exactly one of these two is given.
  std::optional<std::string> idsFile;
  std::optional<std::string> textFile;
  std::optional<std::string> logitsFile;
  std::optional<int32_t> chunk;
};

struct BenchFlags {
  std::optional<int32_t> prefill;
  std::optional<int32_t> decode;
  int32_t depth = 0;
  int32_t batch = 1;
  int32_t repeat = 5;
  bool json = false;
};

void run(const std::string &planPath, const ExecutionFlags &execution, const RunFlags &flags);
void score(const std::string &planPath, const ExecutionFlags &execution, const ScoreFlags &flags);
void bench(const std::string &planPath, const ExecutionFlags &execution, const BenchFlags &flags);
void tokenize(const std::string &planPath, const std::string &text, bool json);
void verify(const std::string &planPath);
void dump(const std::string &planPath);
void doctor(const std::optional<std::string> &planPath);

/// Replaces this process with ingot-compile. `arguments` ends with a null pointer.
[[noreturn]] void execCompiler(char *const *arguments);

} // namespace ingot::cli
