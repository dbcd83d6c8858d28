#pragma once

#include <ingot/ingot.hpp>

/// OpenAI's completions and chat completions, with no HTTP: a body becomes a Job, the Job submits a
/// request for each choice, and an Answer turns their events into JSON. Failures are thrown, and
/// RequestError::from() gives any of them its status and body.
namespace ingot::openai {

enum class Endpoint { Completions, Chat };

constexpr size_t kMostChoicesOfAPrompt = 128;
constexpr size_t kMostChoices = 1024;

struct Prompt {
  /// Exactly one is given.
  std::optional<std::string> text{};
  std::optional<std::vector<int32_t>> ids{};
};

/// What one body asks for. Plain data.
struct Job {
  /// With no `endpoint`, a body that has `messages` is a chat.
  static Job parse(std::string_view body, std::optional<Endpoint> endpoint, const api::Plan &plan);

  /// `n` for each prompt, in the prompts' order.
  size_t choiceCount() const { return n * prompts.size(); }
  const Prompt &promptOf(size_t choice) const { return prompts[choice / n]; }

  /// As api::Engine::submit, but a refusal names the field as the body does.
  api::Stream submit(api::Engine &engine, size_t choice, std::function<void()> wake = {}) const;

  Endpoint endpoint = Endpoint::Completions;
  std::optional<std::string> model;
  /// A chat has one, whose text is the whole body.
  std::vector<Prompt> prompts;
  size_t n = 1;
  /// What all choices share: everything but the prompt.
  api::Request settings;
  /// Where `settings.jsonSchema` came from.
  std::string schemaField;

  bool echo = false;
  bool stream = false;
  bool usageInLastChunk = false;
  bool usageInEveryChunk = false;
  bool returnsTokenIds = false;
  bool namesTokensById = false;
};

} // namespace ingot::openai
