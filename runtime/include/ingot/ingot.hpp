#pragma once

#include "ingot.h"

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// A header-only C++17 wrapper of ingot.h, which documents every field and the thread safety.
/// Handles close themselves, and failures are thrown.
namespace ingot::api {

class Error : public std::runtime_error {
public:
  explicit Error(const ingot_error &error)
      : std::runtime_error(error.message), status_(error.status), field_(error.field) {}

  ingot_status status() const { return status_; }
  /// The field at fault, or empty.
  const char *field() const { return field_.what(); }

private:
  ingot_status status_;
  /// Unlike a string, it is copied without throwing.
  std::runtime_error field_;
};

inline std::string_view view(ingot_string text) { return {text.data, text.size}; }

inline bool isLast(const ingot_event &event) {
  return event.type == INGOT_EVENT_END || event.type == INGOT_EVENT_ERROR;
}

namespace detail {

inline void check(ingot_status status) {
  if (status != INGOT_OK)
    throw Error(*ingot_last_error());
}

template <auto Close>
struct Closer {
  template <typename T>
  void operator()(T *handle) const {
    Close(handle);
  }
};

template <typename T, auto Close>
using Owned = std::unique_ptr<T, Closer<Close>>;

/// Calls a function whose last argument receives a handle.
template <typename T, typename Function, typename... Args>
T *make(Function function, Args... args) {
  T *handle = nullptr;
  check(function(args..., &handle));
  return handle;
}

/// Calls a function whose last two arguments receive an array.
template <typename Container, typename Function, typename... Args>
Container collect(Function function, Args... args) {
  typename Container::value_type *data = nullptr;
  size_t size = 0;
  check(function(args..., &data, &size));
  const Owned<void, ingot_free> owner(data);
  return Container(data, data + size);
}

inline ingot_string text(std::string_view value) {
  return {value.empty() ? "" : value.data(), value.size()};
}
inline ingot_string toC(const std::optional<std::string> &value) {
  return value ? text(*value) : ingot_string{};
}
inline ingot_optional_int toC(std::optional<int64_t> value) {
  return {value.has_value(), value.value_or(0)};
}
inline ingot_optional_real toC(std::optional<double> value) {
  return {value.has_value(), value.value_or(0)};
}

} // namespace detail

class Plan {
public:
  explicit Plan(const std::string &path, const std::optional<std::string> &chatTemplate = {}) {
    ingot_plan_options options{};
    options.size = sizeof options;
    options.chat_template = detail::toC(chatTemplate);
    handle_.reset(detail::make<ingot_plan>(ingot_plan_open, path.c_str(), &options));
  }

  const ingot_plan_info &info() const { return *ingot_plan_get_info(get()); }

  std::vector<int32_t> tokenize(std::string_view text,
                                ingot_special_tokens special = INGOT_SPECIAL_ONCE) const {
    return detail::collect<std::vector<int32_t>>(ingot_tokenize, get(), detail::text(text),
                                                 special);
  }

  std::string detokenize(const std::vector<int32_t> &ids, bool skipSpecialTokens = false) const {
    return detail::collect<std::string>(ingot_detokenize, get(), ids.data(), ids.size(),
                                        skipSpecialTokens);
  }

  std::string_view tokenBytes(int32_t id) const {
    ingot_string bytes{};
    detail::check(ingot_token_bytes(get(), id, &bytes));
    return view(bytes);
  }

  std::string renderChat(std::string_view chat) const {
    return detail::collect<std::string>(ingot_render_chat, get(), detail::text(chat));
  }

  const ingot_plan *get() const { return handle_.get(); }

private:
  detail::Owned<ingot_plan, ingot_plan_close> handle_;
};

/// An ingot_request that owns its data.
struct Request {
  std::optional<std::string> prompt{};
  std::optional<std::vector<int32_t>> promptIds{};
  std::optional<std::string> chat{};

  std::optional<double> temperature{};
  std::optional<int64_t> topK{};
  std::optional<double> topP{};
  std::optional<double> minP{};
  std::optional<double> repetitionPenalty{};
  std::optional<double> presencePenalty{};
  std::optional<double> frequencyPenalty{};
  std::optional<int64_t> seed{};
  std::vector<ingot_logit_bias> logitBias{};

  std::optional<int64_t> minTokens{};
  std::optional<int64_t> maxTokens{};
  std::vector<std::string> stop{};
  std::vector<int32_t> stopTokenIds{};

  std::optional<int64_t> logprobs{};
  std::optional<int64_t> promptLogprobs{};
  std::optional<std::string> jsonSchema{};

  ingot_special_tokens specialTokens = INGOT_SPECIAL_ONCE;
  bool ignoreEos = false;
  bool keepSpecialTokens = false;
  bool keepStop = false;
};

/// Destroying it cancels its request.
class Stream {
public:
  /// Waits. Like tryNext(), it gives an event that is valid until the next call.
  const ingot_event &next() { return *ingot_stream_next(get(), INGOT_WAIT_FOREVER); }

  /// Null if no event comes in time.
  const ingot_event *tryNext(std::chrono::milliseconds timeout = {}) {
    return ingot_stream_next(get(), timeout.count() < 0 ? 0 : timeout.count());
  }

  std::vector<int32_t> prompt() const {
    size_t count = 0;
    const int32_t *ids = ingot_stream_prompt(get(), &count);
    return {ids, ids + count};
  }

  void cancel() { ingot_stream_cancel(get()); }

  ingot_stream *get() const { return state_->handle.get(); }

private:
  friend class Engine;

  /// One object, so that the handle is closed before its callback dies, on assignment too.
  struct State {
    std::function<void()> wake;
    detail::Owned<ingot_stream, ingot_stream_close> handle;
  };

  Stream(ingot_engine *engine, ingot_request request, std::function<void()> wake) {
    state_->wake = std::move(wake);
    request.wake_context = state_.get();
    if (state_->wake)
      request.wake = [](void *state) { static_cast<State *>(state)->wake(); };
    state_->handle.reset(detail::make<ingot_stream>(ingot_submit, engine, &request));
  }

  std::unique_ptr<State> state_ = std::make_unique<State>();
};

class Engine {
public:
  /// Sets the options' `size` itself.
  explicit Engine(const Plan &plan, ingot_engine_options options = {}) {
    options.size = sizeof options;
    handle_.reset(detail::make<ingot_engine>(ingot_engine_load, plan.get(), &options));
  }

  const ingot_engine_info &info() const { return *ingot_engine_get_info(get()); }

  ingot_stats stats() const {
    ingot_stats result{};
    result.size = sizeof result;
    detail::check(ingot_engine_get_stats(get(), &result));
    return result;
  }

  /// `wake` is an ingot_wake_callback, and must not throw.
  Stream submit(const Request &request, std::function<void()> wake = {}) {
    using detail::toC;
    static constexpr int32_t kNoIds = 0;
    std::vector<ingot_string> stop;
    stop.reserve(request.stop.size());
    for (const std::string &text : request.stop)
      stop.push_back(detail::text(text));

    ingot_request raw{};
    raw.size = sizeof raw;
    raw.prompt = toC(request.prompt);
    if (request.promptIds) {
      raw.prompt_ids = request.promptIds->empty() ? &kNoIds : request.promptIds->data();
      raw.prompt_id_count = request.promptIds->size();
    }
    raw.chat = toC(request.chat);
    raw.temperature = toC(request.temperature);
    raw.top_k = toC(request.topK);
    raw.top_p = toC(request.topP);
    raw.min_p = toC(request.minP);
    raw.repetition_penalty = toC(request.repetitionPenalty);
    raw.presence_penalty = toC(request.presencePenalty);
    raw.frequency_penalty = toC(request.frequencyPenalty);
    raw.seed = toC(request.seed);
    raw.logit_bias = request.logitBias.data();
    raw.logit_bias_count = request.logitBias.size();
    raw.min_tokens = toC(request.minTokens);
    raw.max_tokens = toC(request.maxTokens);
    raw.stop = stop.data();
    raw.stop_count = stop.size();
    raw.stop_token_ids = request.stopTokenIds.data();
    raw.stop_token_id_count = request.stopTokenIds.size();
    raw.logprobs = toC(request.logprobs);
    raw.prompt_logprobs = toC(request.promptLogprobs);
    raw.json_schema = toC(request.jsonSchema);
    raw.special_tokens = request.specialTokens;
    raw.ignore_eos = request.ignoreEos;
    raw.keep_special_tokens = request.keepSpecialTokens;
    raw.keep_stop = request.keepStop;
    return {get(), raw, std::move(wake)};
  }

  ingot_engine *get() const { return handle_.get(); }

private:
  detail::Owned<ingot_engine, ingot_engine_close> handle_;
};

} // namespace ingot::api
