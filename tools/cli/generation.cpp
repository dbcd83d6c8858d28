#include "tools/cli/generation.h"

#include "runtime/support/error.h"
#include "tools/cli/streams.h"

#include <algorithm>
#include <random>

namespace ingot::cli {
namespace {

const char *describe(ingot_finish finish) {
  switch (finish) {
  case INGOT_FINISH_STOP_STRING:
    return "--stop";
  case INGOT_FINISH_MAX_TOKENS:
    return "--max-tokens";
  case INGOT_FINISH_CONTEXT_FULL:
    return "the end of the context";
  case INGOT_FINISH_CANCELLED:
    return "Ctrl-C";
  default:
    return "the end of the text";
  }
}

/// The first token comes from the prompt's last step, so decoding is timed without it.
std::string describeSpeed(const ingot_event &end, double firstTokenSeconds) {
  const auto rate = [](int64_t tokens, double seconds) {
    return tokens > 0 && seconds > 0
               ? fmt::format(" at {:.1f} tokens/s", static_cast<double>(tokens) / seconds)
               : "";
  };
  return fmt::format(
      "prompt: {} tokens{}; generated: {} tokens{}; stopped at {}", end.prompt_tokens,
      rate(end.prompt_tokens - end.cached_tokens, firstTokenSeconds), end.generated_tokens,
      rate(end.generated_tokens - 1, end.seconds - firstTokenSeconds), describe(end.finish));
}

const ingot_event &nextEvent(api::Stream &stream, const std::atomic<bool> *interrupted) {
  // A signal's handler cannot wake a waiting reader.
  constexpr std::chrono::milliseconds kPatience(50);
  while (interrupted && !*interrupted)
    if (const ingot_event *event = stream.tryNext(kPatience))
      return *event;
  if (interrupted)
    stream.cancel();
  return stream.next();
}

} // namespace

void chooseTemperature(api::Request &request, ingot_optional_real planned) {
  const bool narrows = request.topK || request.topP || request.minP;
  const bool planSamples = planned.set && planned.value > 0;
  if (!request.temperature)
    request.temperature = planSamples ? planned.value : narrows ? 1 : 0;
}

void chooseSeed(api::Request &request) {
  if (request.seed || request.temperature == 0)
    return;
  request.seed = std::random_device()();
  log::debug("sampling with --seed {}", *request.seed);
}

api::Engine loadForOne(const std::string &planPath, const api::Plan &plan,
                       const ExecutionFlags &execution, int64_t promptTokens,
                       std::optional<int64_t> maxTokens) {
  ingot_engine_options options = engineOptions(execution);
  options.max_batch = 1;
  options.no_prefix_cache = true;
  options.max_context =
      std::min<int64_t>(contextLimit(planPath, plan.info().max_context, execution),
                        promptTokens + maxTokens.value_or(INT32_MAX));
  // Nobody asked for the model's whole context, which often exceeds a GPU's memory.
  if (!maxTokens && !execution.maxContext)
    options.min_context = std::min(promptTokens + 1, options.max_context);
  return api::Engine(plan, options);
}

std::string printAnswer(api::Stream &stream, log::Level level,
                        const std::atomic<bool> *interrupted) {
  std::string answer;
  std::optional<double> firstTokenSeconds;
  bool thinking = false;
  for (;;) {
    const ingot_event &event = nextEvent(stream, interrupted);
    const std::string_view text = api::view(event.text);
    if (event.type == INGOT_EVENT_TOKEN) {
      firstTokenSeconds = firstTokenSeconds.value_or(event.seconds);
    } else if (event.type == INGOT_EVENT_REASONING && log::enabled(log::Level::Info)) {
      thinking = true;
      printAside(text);
    } else if (std::exchange(thinking, false)) {
      printAside("\n\n");
    }

    if (event.type == INGOT_EVENT_TEXT) {
      answer += text;
      printGenerated(text);
    } else if (event.type == INGOT_EVENT_ERROR) {
      fail(static_cast<ErrorKind>(event.status), "{}", text);
    } else if (event.type == INGOT_EVENT_END) {
      printGenerated("\n");
      log::write(level, describeSpeed(event, firstTokenSeconds.value_or(0)));
      return answer;
    }
  }
}

} // namespace ingot::cli
