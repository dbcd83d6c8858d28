#include "tools/server/openai/job.h"

#include "tools/server/openai/request_error.h"
#include "tools/server/openai/unsupported_fields.h"

#include <charconv>

namespace ingot::openai {
namespace {

/// OpenAI's default for /v1/completions, which vLLM keeps.
constexpr int64_t kCompletionTokens = 16;
constexpr size_t kMostStops = 64;
constexpr const char *kAnyObject = R"({"type": "object"})";

/// Checks types and shapes. The ranges of sampling options are left to the engine.
class JobReader {
public:
  JobReader(const Fields &body, Endpoint endpoint, int64_t vocabSize)
      : body_(body), vocabSize_(vocabSize) {
    job_.endpoint = endpoint;
  }

  Job read() && {
    rejectUnsupportedFields(body_, job_.endpoint == Endpoint::Chat);
    job_.model = body_.string("model");
    if (job_.endpoint == Endpoint::Chat)
      readChat();
    else
      readCompletion();
    readChoiceCount();
    readSampling();
    readLogitBias();
    readStopping();
    readResponseFormat();
    readVllmSchema();
    readDelivery();
    return std::move(job_);
  }

private:
  void readChat() {
    if (!body_.find("messages"))
      reject("messages", "is missing");
    job_.prompts = {{.text = std::string(body_.text())}};
    readMaxTokens(1);
    const std::optional<int64_t> top = body_.integer("top_logprobs", 0, INGOT_MAX_TOP_LOGPROBS);
    if (body_.boolean("logprobs") == true)
      job_.settings.logprobs = top.value_or(0);
    else if (top > 0)
      reject("top_logprobs", "is {}, which needs logprobs to be true", *top);
  }

  void readCompletion() {
    readPrompts();
    readMaxTokens(0);
    api::Request &settings = job_.settings;
    settings.maxTokens = settings.maxTokens.value_or(kCompletionTokens);
    settings.logprobs = body_.integer("logprobs", 0, INGOT_MAX_TOP_LOGPROBS);
    job_.echo = body_.boolean("echo") == true;
    if (job_.echo)
      settings.promptLogprobs = settings.logprobs;
    if (body_.boolean("add_special_tokens") == false)
      settings.specialTokens = INGOT_SPECIAL_NEVER;
  }

  void readMaxTokens(int64_t least) {
    const std::optional<int64_t> older = body_.integer("max_tokens", least);
    const std::optional<int64_t> newer = body_.integer("max_completion_tokens", least);
    job_.settings.maxTokens = newer ? newer : older;
  }

  void readPrompts() {
    const Json *prompt = body_.find("prompt");
    if (!prompt)
      reject("prompt", "is missing");
    if (!prompt->is_array() || prompt->empty() || prompt->front().is_number())
      return addPrompt(*prompt, "prompt");
    if (prompt->size() > kMostChoices)
      reject("prompt", "is a list of {}, but the limit is {}", prompt->size(), kMostChoices);
    for (const Json &item : *prompt)
      addPrompt(item, fmt::format("prompt[{}]", job_.prompts.size()));
  }

  void addPrompt(const Json &prompt, const std::string &path) {
    if (!prompt.is_string() && !prompt.is_array())
      rejectValue(path, prompt, "a string or a list of token ids");
    if (prompt.is_string() ? prompt.get_ref<const std::string &>().empty() : prompt.empty())
      reject(path, "is empty");
    if (prompt.is_string())
      job_.prompts.push_back({.text = prompt.get<std::string>()});
    else
      job_.prompts.push_back({.ids = readTokenIds(prompt, path, vocabSize_)});
  }

  void readChoiceCount() {
    const int64_t n = body_.integer("n", 1, kMostChoicesOfAPrompt).value_or(1);
    job_.n = static_cast<size_t>(n);
    if (job_.choiceCount() > kMostChoices)
      reject("n", "is {}, which makes {} choices for {} prompts, but the limit is {}", n,
             job_.choiceCount(), job_.prompts.size(), kMostChoices);
    if (const int64_t candidates = body_.integer("best_of", 1).value_or(n); candidates != n)
      reject("best_of", "is {}, but must equal n. Ask for logprobs, and choose among the answers.",
             candidates);
  }

  void readSampling() {
    api::Request &settings = job_.settings;
    settings.temperature = body_.number("temperature");
    settings.topP = body_.number("top_p");
    settings.minP = body_.number("min_p");
    settings.repetitionPenalty = body_.number("repetition_penalty");
    settings.presencePenalty = body_.number("presence_penalty");
    settings.frequencyPenalty = body_.number("frequency_penalty");
    settings.seed = body_.integer("seed", INT64_MIN, INT64_MAX);
    // vLLM writes "all" as -1.
    if (const std::optional<int64_t> topK = body_.integer("top_k", -1))
      settings.topK = std::max<int64_t>(*topK, 0);
  }

  void readLogitBias() {
    constexpr double kLargestBias = 100;
    if (!body_.object("logit_bias"))
      return;
    for (const auto &[key, bias] : body_.find("logit_bias")->items()) {
      int32_t id = 0;
      const auto [stop, error] = std::from_chars(key.data(), key.data() + key.size(), id);
      if (error != std::errc() || stop != key.data() + key.size() || id < 0 || id >= vocabSize_)
        reject("logit_bias", "has the key {}, but the vocabulary's ids are 0 to {}", describe(key),
               vocabSize_ - 1);
      if (!bias.is_number() || std::abs(bias.get<double>()) > kLargestBias)
        reject("logit_bias", "has {0} for token {1}, but must have a number from -{2} to {2}",
               describe(bias), id, kLargestBias);
      job_.settings.logitBias.push_back({id, bias.get<float>()});
    }
  }

  void readStopping() {
    api::Request &settings = job_.settings;
    settings.minTokens = body_.integer("min_tokens", 0);
    settings.ignoreEos = body_.boolean("ignore_eos") == true;
    settings.keepStop = body_.boolean("include_stop_str_in_output") == true;
    if (const Json *ids = body_.find("stop_token_ids"))
      settings.stopTokenIds = readTokenIds(*ids, "stop_token_ids", vocabSize_);
    const Json *stop = body_.find("stop");
    if (!stop)
      return;
    if (stop->size() > kMostStops)
      reject("stop", "has {} entries, but the limit is {}", stop->size(), kMostStops);
    for (const Json &item : stop->is_array() ? *stop : Json::array({*stop})) {
      if (!item.is_string())
        rejectValue("stop", *stop, "a string or a list of strings");
      settings.stop.push_back(item.get<std::string>());
    }
  }

  void readResponseFormat() {
    const std::optional<Fields> format = body_.object("response_format");
    if (!format)
      return;
    const std::optional<std::string> type = format->string("type");
    if (type == "json_object")
      return setSchema("response_format", kAnyObject);
    if (type == "text")
      return;
    if (type != "json_schema")
      rejectValue(format->pathOf("type"), type ? Json(*type) : Json(),
                  R"("text", "json_object" or "json_schema")");
    const std::optional<Fields> wrapper = format->object("json_schema");
    if (!wrapper)
      reject(format->pathOf("json_schema"), "is missing");
    if (!readSchema(*wrapper, "schema"))
      reject(wrapper->pathOf("schema"), "is missing");
  }

  void readVllmSchema() {
    readSchema(body_, "guided_json");
    const std::optional<Fields> outputs = body_.object("structured_outputs");
    if (!outputs)
      return;
    for (const auto &[key, value] : body_.find("structured_outputs")->items())
      if (key != "json" && key != "json_object" && !value.is_null() && value != false)
        reject("structured_outputs", "has {}, but only json and json_object are supported",
               describe(key));
    readSchema(*outputs, "json");
    if (outputs->boolean("json_object") == true)
      setSchema(outputs->pathOf("json_object"), kAnyObject);
  }

  /// A schema is an object, or its JSON in a string. False if there is none.
  bool readSchema(const Fields &parent, const char *key) {
    const Json *schema = parent.find(key);
    if (schema)
      setSchema(parent.pathOf(key), schema->is_string() ? schema->get_ref<const std::string &>()
                                                        : parent.object(key)->text());
    return schema != nullptr;
  }

  void setSchema(const std::string &field, std::string_view schema) {
    if (job_.settings.jsonSchema)
      reject(field, "cannot be combined with {}", job_.schemaField);
    job_.schemaField = field;
    job_.settings.jsonSchema = schema;
  }

  void readDelivery() {
    job_.settings.keepSpecialTokens = body_.boolean("skip_special_tokens") == false;
    job_.returnsTokenIds = body_.boolean("return_token_ids") == true;
    job_.namesTokensById = body_.boolean("return_tokens_as_token_ids") == true;
    job_.stream = body_.boolean("stream") == true;
    if (const std::optional<Fields> options = body_.object("stream_options")) {
      job_.usageInLastChunk = options->boolean("include_usage") == true;
      job_.usageInEveryChunk = options->boolean("continuous_usage_stats") == true;
    }
  }

  const Fields &body_;
  int64_t vocabSize_;
  Job job_;
};

} // namespace

Job Job::parse(std::string_view body, std::optional<Endpoint> endpoint, const api::Plan &plan) {
  const Json value = parseBody(body);
  const Fields fields(value, body);
  const Endpoint implied = fields.find("messages") ? Endpoint::Chat : Endpoint::Completions;
  return JobReader(fields, endpoint.value_or(implied), plan.info().vocab_size).read();
}

} // namespace ingot::openai
