#include "runtime/device/cpu/cpu_executor.h"
#include "runtime/device/device_choice.h"
#include "runtime/support/error.h"
#include "runtime/support/version.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags.h"
#include "tools/cli/memory_size.h"
#include "tools/cli/run_main.h"

#include <limits>

namespace ingot::cli {
namespace {

/// The flags of all commands, and which command they select.
class CommandLine {
public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("ingot {}", version()));
    app_.require_subcommand(0, 1);
    addLogFlags(app_);
    app_.add_subcommand("compile", "Compile a model into a plan; see `ingot compile --help`")
        ->prefix_command()
        ->callback(
            [] { fail(ErrorKind::Usage, "write `compile` first, and every flag after it"); });
    addRun();
    addScore();
    addTokenize();
    addBench();
    addCommand("dump", "Describe a plan, without running its code").callback([this] {
      dump(plan_);
    });
    addCommand("verify", "Check every byte of a plan, without running its code").callback([this] {
      verify(plan_);
    });
    addDoctor();
  }

  void execute(int argc, char **argv) {
    if (argc > 1 && argv[1][0] != '-' &&
        app_.get_subcommands([&](CLI::App *command) { return command->check_name(argv[1]); })
            .empty())
      fail(ErrorKind::Usage, "there is no command '{}'. See `ingot --help`.", argv[1]);
    if (parseFlags(app_, argc, argv) && app_.get_subcommands().empty())
      fail(ErrorKind::Usage, "no command was given. See `ingot --help`.");
  }

private:
  CLI::App &addCommand(const std::string &name, const std::string &description) {
    CLI::App &command = *app_.add_subcommand(name, description);
    command.add_option("PLAN", plan_, "A file that `ingot compile` wrote")
        ->required()
        ->type_name("");
    addLogFlags(command);
    return command;
  }

  void addExecutionFlags(CLI::App &command) {
    addText(command, "--device", "DEVICE", execution_.device,
            "cpu, cuda[:N] or hip[:N]. Default: the best that the plan has code for")
        ->each([](const std::string &text) { parseDeviceRequest(text); });
    command.add_flag_callback(
        "--eager", [this] { execution_.eager = true; },
        "Launch a GPU's kernels one by one, so that a fault names its kernel");
    addNumber(command, "--threads", execution_.threads, 1, kMaxThreads,
              "On a CPU. Default: one for each core that this process may use");
    addNumber(command, "--max-context", execution_.maxContext, 1, INT32_MAX,
              "The longest sequence. Default: the plan's");
    addText(command, "--memory", "SIZE", execution_.memory,
            "Budget for weights, arena and KV: 2GiB, 8GB, 40% of the device")
        ->each([](const std::string &text) { parseMemorySize(text, hostMemoryBytes()); });
  }

  void addRun() {
    CLI::App &command = addCommand("run", "Continue a prompt, and stream the text");
    addText(command, "--prompt", "TEXT", run_.prompt, "Default: standard input");
    addNumber(command, "--max-tokens", run_.maxTokens, 1, INT32_MAX,
              "Default: until the text or the context ends");
    const CLI::Option *temperature = addNumber(command, "--temperature", run_.sampling.temperature,
                                               0, std::numeric_limits<float>::max(),
                                               "Default: 0 (greedy), or 1 with --top-k or --top-p");
    const CLI::Option *topK = addNumber(command, "--top-k", run_.sampling.topK, 0, INT32_MAX,
                                        "Sample from the N likeliest tokens; 0 for all");
    const CLI::Option *topP = addNumber(command, "--top-p", run_.sampling.topP, 0, 1,
                                        "Sample from the likeliest tokens that sum to X");
    addNumber(command, "--seed", run_.seed, 0, UINT64_MAX, "Default: random");
    addExecutionFlags(command);
    command.callback([=, this] {
      if (!*temperature && (*topK || *topP))
        run_.sampling.temperature = 1;
      run(plan_, execution_, run_);
    });
  }

  void addScore() {
    CLI::App &command = addCommand("score", "Print the perplexity of a sequence");
    addText(command, "--ids", "FILE", score_.idsFile, "Token ids, separated by whitespace");
    addText(command, "--text", "FILE", score_.textFile, "UTF-8 text");
    addText(command, "--logits", "OUT.npy", score_.logitsFile,
            "Write float32 [tokens, vocab_size]");
    addNumber(command, "--chunk", score_.chunk, 1, INT32_MAX,
              "Tokens in a step. Default: the most that the plan allows");
    addExecutionFlags(command);
    command.callback([this] {
      if (score_.idsFile.has_value() == score_.textFile.has_value())
        fail(ErrorKind::Usage, "score takes exactly one of --ids FILE and --text FILE");
      score(plan_, execution_, score_);
    });
  }

  void addTokenize() {
    CLI::App &command = addCommand("tokenize", "Print the token ids of a text");
    addText(command, "--text", "TEXT", text_, "The text itself")->required();
    const CLI::Option *json = command.add_flag("--json")->description(R"(Print {"ids", "text"})");
    command.callback([=, this] { tokenize(plan_, *text_, json->count() != 0); });
  }

  void addBench() {
    constexpr int32_t kMostRepeats = 1'000'000;
    CLI::App &command = addCommand("bench", "Measure tokens per second");
    addNumber(command, "--prefill", bench_.prefill, 0, INT32_MAX,
              "Prompt tokens; 0 skips the phase. Default: 512");
    addNumber(command, "--decode", bench_.decode, 0, INT32_MAX,
              "Decode steps; 0 skips the phase. Default: 128");
    addNumber(command, "--depth", bench_.depth, 0, INT32_MAX,
              "Tokens in the context when decoding starts. Default: 0");
    addNumber(command, "--batch", bench_.batch, 1, INT32_MAX, "Sequences at once. Default: 1");
    addNumber(command, "--repeat", bench_.repeat, 1, kMostRepeats,
              "Timed runs of each phase. Default: 5");
    const CLI::Option *json = command.add_flag("--json")->description("Print one JSON object");
    addExecutionFlags(command);
    command.callback([=, this] {
      bench_.json = json->count() != 0;
      bench(plan_, execution_, bench_);
    });
  }

  void addDoctor() {
    CLI::App &command =
        *app_.add_subcommand("doctor", "List drivers and devices, and where a plan would run");
    addText(command, "PLAN", "", optionalPlan_, "A file that `ingot compile` wrote");
    addLogFlags(command);
    command.callback([this] { doctor(optionalPlan_); });
  }

  CLI::App app_{"Ingot compiles a language model into one file, a plan, and runs it.", "ingot"};
  std::string plan_;
  std::optional<std::string> optionalPlan_;
  ExecutionFlags execution_;
  RunFlags run_;
  ScoreFlags score_;
  BenchFlags bench_;
  std::optional<std::string> text_;
};

} // namespace
} // namespace ingot::cli

int main(int argc, char **argv) {
  return ingot::runMain([&] {
    if (argc > 1 && std::string_view(argv[1]) == "compile")
      ingot::cli::execCompiler(argv + 2);
    ingot::cli::CommandLine().execute(argc, argv);
  });
}
