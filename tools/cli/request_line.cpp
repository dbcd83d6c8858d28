#include "tools/cli/request_line.h"

#include "tools/cli/conversation.h"
#include "tools/cli/generation.h"
#include "tools/server/openai/fields.h"

namespace ingot::cli {
namespace {

using openai::Endpoint;

std::optional<Endpoint> endpointOf(const openai::Fields &line) {
  const std::optional<std::string> url = line.string("url");
  if (!url)
    return std::nullopt;
  if (url != "/v1/completions" && url != "/v1/chat/completions")
    openai::rejectValue("url", *url, "/v1/completions or /v1/chat/completions");
  return url == "/v1/completions" ? Endpoint::Completions : Endpoint::Chat;
}

void makeChat(openai::Job &job, const std::optional<std::string> &system) {
  if (job.echo)
    openai::reject("echo", "cannot be combined with --chat");
  for (openai::Prompt &prompt : job.prompts) {
    if (!prompt.text)
      openai::reject("prompt", "has token ids, but --chat needs text");
    prompt.text = Conversation(system).asking(*prompt.text);
  }
  job.endpoint = Endpoint::Chat;
}

void fillFromFlags(api::Request &request, const api::Request &flags) {
  using api::Request;
  const auto fill = [&](auto... fields) {
    ((request.*fields = request.*fields ? request.*fields : flags.*fields), ...);
  };
  fill(&Request::temperature, &Request::topK, &Request::topP, &Request::minP,
       &Request::repetitionPenalty, &Request::presencePenalty, &Request::frequencyPenalty,
       &Request::seed, &Request::maxTokens, &Request::jsonSchema, &Request::ignoreEos);
  if (request.stop.empty())
    request.stop = flags.stop;
  if (request.logitBias.empty())
    request.logitBias = flags.logitBias;
}

} // namespace

RequestLine::RequestLine(size_t number, std::string_view text, const RunFlags &flags,
                         const api::Plan &plan, api::Engine &engine,
                         const std::function<void()> &wake)
    : number_(number) {
  try {
    parse(text, flags, plan);
    answer_.emplace(job_, plan, job_.model.value_or(plan.info().name));
    for (size_t choice = 0; choice < job_.choiceCount(); ++choice)
      answer_->start(choice, streams_.emplace_back(job_.submit(engine, choice, wake)));
  } catch (const std::exception &error) {
    fail(error);
  }
}

void RequestLine::parse(std::string_view text, const RunFlags &flags, const api::Plan &plan) {
  const Json value = openai::parseBody(text);
  const openai::Fields line(value, text);
  if (const Json *id = line.find("custom_id"); id || line.find("body"))
    customId_ = id ? id->dump() : "null";
  const openai::Fields body = line.object("body").value_or(line);

  job_ = openai::Job::parse(body.text(), endpointOf(line), plan);
  job_.stream = false;
  if (flags.chat && job_.endpoint == Endpoint::Completions)
    makeChat(job_, flags.system);
  // A completion's own short default gives way to the flags.
  if (!body.find("max_tokens") && !body.find("max_completion_tokens") &&
      (flags.request.maxTokens || flags.chat))
    job_.settings.maxTokens.reset();
  if (!job_.settings.jsonSchema)
    job_.schemaField = "--json-schema";
  fillFromFlags(job_.settings, flags.request);
  chooseTemperature(job_.settings, plan.info().temperature);
}

void RequestLine::read() {
  try {
    for (size_t choice = 0; choice < streams_.size(); ++choice) {
      const ingot_event *event = nullptr;
      while (!answer_->finished(choice) && (event = streams_[choice].tryNext()) != nullptr)
        answer_->add(choice, *event);
    }
    if (!streams_.empty() && answer_->finished())
      streams_.clear();
  } catch (const std::exception &error) {
    fail(error);
  }
}

void RequestLine::fail(const std::exception &error) {
  streams_.clear();
  error_ = openai::RequestError::from(error);
}

std::string RequestLine::result() const {
  std::string body = error_ ? error_->body() : answer_->whole();
  if (!customId_)
    return body;
  return fmt::format(R"({{"id":"batch_req_{}","custom_id":{},)"
                     R"("response":{{"status_code":{},"body":{}}},"error":null}})",
                     number_, *customId_, error_ ? error_->status() : 200, body);
}

} // namespace ingot::cli
