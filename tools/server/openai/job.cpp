#include "tools/server/openai/job.h"

#include "tools/server/openai/request_error.h"

namespace ingot::openai {
namespace {

/// Clients shorten a conversation when they get OpenAI's code for this.
bool exceedsContext(std::string_view refusal) {
  return refusal.starts_with("prompt has ") && refusal.find("context") != std::string_view::npos;
}

/// Gives the field at fault the name that it has in the body.
RequestError renamed(const api::Error &error, const Job &job, size_t choice) {
  const std::string field = error.field();
  std::string name = field;
  if (field == "json_schema")
    name = job.schemaField;
  else if (field == "prompt" || field == "prompt_ids" || field == "chat")
    name = job.endpoint == Endpoint::Chat ? "messages"
           : job.prompts.size() == 1      ? "prompt"
                                          : fmt::format("prompt[{}]", choice / job.n);
  const std::string message = error.what();
  const char *code = exceedsContext(message) ? "context_length_exceeded" : nullptr;
  RequestError result = RequestError::from(error);
  if (name == field && !code)
    return result;
  return {result.status(),
          message.starts_with(field) ? name + message.substr(field.size()) : message, name, code};
}

} // namespace

api::Stream Job::submit(api::Engine &engine, size_t choice, std::function<void()> wake) const {
  api::Request request = settings;
  (endpoint == Endpoint::Chat ? request.chat : request.prompt) = promptOf(choice).text;
  request.promptIds = promptOf(choice).ids;
  if (settings.seed)
    request.seed = static_cast<int64_t>(static_cast<uint64_t>(*settings.seed) + choice % n);
  try {
    return engine.submit(request, std::move(wake));
  } catch (const api::Error &error) {
    throw renamed(error, *this, choice);
  }
}

} // namespace ingot::openai
