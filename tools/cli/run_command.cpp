#include "runtime/engine/generator.h"
#include "runtime/support/error.h"
#include "runtime/support/log.h"
#include "tools/cli/loading.h"
#include "tools/cli/stopwatch.h"
#include "tools/cli/streams.h"

#include <algorithm>

namespace ingot::cli {
namespace {

std::vector<int32_t> readPrompt(const Tokenizer &tokenizer, const RunFlags &flags) {
  if (!flags.prompt && ::isatty(STDIN_FILENO) != 0)
    log::info("type the prompt, and end it with Ctrl-D");
  const std::string text = flags.prompt ? *flags.prompt : readStandardInput();
  std::vector<int32_t> ids = tokenizer.encode(text, /*addSpecialTokens=*/true);
  if (ids.empty())
    refuse("the prompt is empty. Give one with --prompt or on standard input.");

  // A typed chat prompt may spell out the BOS that the tokenizer adds too.
  const std::vector<int32_t> added = tokenizer.encode("", /*addSpecialTokens=*/true);
  if (!added.empty() && ids.size() > added.size() && ids[0] == added[0] && ids[1] == added[0])
    ids.erase(ids.begin());
  return ids;
}

uint64_t chooseSeed(const RunFlags &flags) {
  if (flags.seed || flags.sampling.temperature == 0)
    return flags.seed.value_or(0);
  const uint64_t seed = std::random_device()();
  log::debug("sampling with --seed {}", seed);
  return seed;
}

const char *describe(Finish finish) {
  if (finish == Finish::EndOfText)
    return "the end of the text";
  return finish == Finish::MaxTokens ? "--max-tokens" : "the end of the context";
}

} // namespace

void run(const std::string &planPath, const ExecutionFlags &execution, const RunFlags &flags) {
  const Plan plan = Plan::open(planPath);
  const Tokenizer tokenizer = loadTokenizer(plan);
  const std::vector<int32_t> prompt = readPrompt(tokenizer, flags);
  const auto &endIds = list(plan.model().end_of_text_ids());

  PoolRequest pool{std::min<int64_t>(contextLimit(plan, execution),
                                     std::ssize(prompt) + flags.maxTokens.value_or(INT32_MAX))};
  // Nobody asked for the model's whole context, which often exceeds a GPU's memory.
  if (!flags.maxTokens && !execution.maxContext)
    pool.leastContext = std::ssize(prompt) + 1;
  const std::unique_ptr<Executor> executor = loadPlan(plan, execution, pool).executor;
  Generator generator(*executor, Sampler(executor->limits().vocabSize,
                                         [&](int32_t id) { return tokenizer.hasToken(id); }));
  generator.add({.prompt = prompt,
                 .maxTokens = flags.maxTokens,
                 .endOfTextIds = {endIds.begin(), endIds.end()},
                 .sampling = flags.sampling,
                 .seed = chooseSeed(flags)});

  StreamDecoder decoder(tokenizer, /*skipSpecial=*/true);
  Stopwatch stopwatch;
  double prefillSeconds = 0;
  int64_t generated = 0;
  Finish finish = Finish::NotYet;
  while (!generator.done()) {
    for (const GeneratedToken &next : generator.step()) {
      if (generated++ == 0)
        prefillSeconds = stopwatch.lap();
      finish = next.finish;
      if (finish != Finish::EndOfText)
        printGenerated(decoder.push(next.token));
    }
  }
  const double decodeSeconds = stopwatch.lap();
  printGenerated(decoder.finish() + '\n');

  // The first token comes from the prompt's last step, so decoding is timed without it.
  const std::string decodeRate =
      generated > 1
          ? fmt::format(" at {:.1f} tokens/s", static_cast<double>(generated - 1) / decodeSeconds)
          : "";
  log::info("prompt: {} tokens at {:.1f} tokens/s; generated: {} tokens{}; stopped at {}",
            prompt.size(), static_cast<double>(prompt.size()) / prefillSeconds, generated,
            decodeRate, describe(finish));
}

} // namespace ingot::cli
