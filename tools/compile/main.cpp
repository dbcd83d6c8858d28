#include "compiler/driver/compile.h"
#include "compiler/writer/atomic_file.h"
#include "kernels/common/layout.h"
#include "runtime/support/text_format.h"
#include "runtime/support/version.h"
#include "tools/cli/flags.h"
#include "tools/cli/run_main.h"
#include "tools/cli/streams.h"

#include <chrono>
#include <map>

namespace ingot::cli {
namespace {

constexpr int64_t kMostStepTokens = 65536;

const std::map<std::string, Stage> &stages() {
  static const std::map<std::string, Stage> byName = {{"llm", Stage::Llm},
                                                      {"fused", Stage::Fused},
                                                      {"plan", Stage::Plan},
                                                      {"kernels", Stage::Kernels},
                                                      {"llvm", Stage::Llvm}};
  return byName;
}

std::string gpuTable() {
  constexpr std::string_view kRow = "{:<13} {:<10} {:>15} {:>10} {:>14} {:>19}";
  std::string table = fmt::format(kRow, "target", "card", "multiprocessors", "memory GiB",
                                  "bandwidth GB/s", "shared KiB a block");
  for (const kernels::gpu::Card &card : kernels::gpu::cards()) {
    const kernels::gpu::Architecture architecture =
        kernels::gpu::findTarget(card.name)->architecture;
    table += "\n" + fmt::format(kRow, architecture.targetName(), card.name.str(),
                                card.multiprocessors, card.memoryGib, card.gigabytesPerSecond,
                                architecture.sharedBytes / 1024);
  }
  return table;
}

class CompileCommand {
public:
  CompileCommand() {
    app_.set_version_flag("--version", fmt::format("ingot-compile {}", version()));
    app_.add_option("MODEL", options_.model, "A folder, or a name on the Hugging Face hub")
        ->required()
        ->type_name("");
    addText(app_, "-o,--output", "PLAN", output_, "The file to write");
    addSourceFlags();
    addBuildFlags();
    app_.add_option("--emit", stage_, "Write a stage's IR, to -o or standard output, and no plan")
        ->check(CLI::IsMember(stages()));
    addText(app_, "--save-temps", "DIR", tempsFolder_, "Keep every stage and the assembly");
    app_.add_flag_callback(
        "--list-gpus", [] { throw CLI::CallForVersion(gpuTable(), 0); },
        "Print the GPU targets and cards");
    addLogFlags(app_);
    app_.footer("Example:\n  ingot compile HuggingFaceTB/SmolLM2-135M-Instruct -o smol.plan "
                "--quantize int8");
  }

  void execute(int argc, char **argv) {
    if (!parseFlags(app_, argc, argv))
      return;
    finishOptions();
    if (stage_.empty())
      compile();
    else if (output_.value_or("-") == "-")
      print(printStage(options_, stages().at(stage_)));
    else
      writeFileAtomically(*output_, printStage(options_, stages().at(stage_), *output_));
  }

private:
  void addSourceFlags() {
    app_.add_option("--revision", options_.revision, "A branch, tag or commit on the hub")
        ->type_name("REV");
    app_.add_option("--tokenizer", options_.tokenizer,
                    "Take it from another folder, or leave it out")
        ->type_name("DIR|none");
    addText(app_, "--chat-template", "FILE|none", chatTemplate_,
            "A Jinja template in place of the model's own, or no chat");
    addText(app_, "--family", "FILE", family_, "A description of the model's family");
    app_.add_flag("--synthetic-weights", options_.syntheticWeights,
                  "Read only config.json; the plan makes random weights as it loads");
  }

  void addBuildFlags() {
    app_.add_option("--target", targets_,
                    "host (default), x86-64-v2, -v3, -v4, aarch64, cpu:LLVM-NAME, cuda:sm_86, "
                    "hip:gfx90a and the like, or a card. Repeatable")
        ->type_name("TARGET")
        ->allow_extra_args(false);
    app_.add_option("--quantize", quantize_, "Store matrices as integers")
        ->check(CLI::IsMember({"int8", "int4"}));
    app_.add_option("--dtype", options_.dtype, "Storage of float matrices. auto keeps their own")
        ->check(CLI::IsMember({"auto", "f32", "f16", "bf16"}));
    app_.add_flag("--exact", options_.exact, "Keep activations and the KV cache in f32");
    app_.add_option("--kv-dtype", options_.kvDtype, "Storage of the KV cache. Default: f16")
        ->check(CLI::IsMember({"f16", "int8"}));
    addNumber(app_, "--max-context", options_.maxContext, 1, INT32_MAX,
              "The longest sequence. Default: the model's own");
    addNumber(app_, "--max-batch", options_.maxBatch, 1, kMostStepTokens,
              fmt::format("Sequences in a step. Default: {}", options_.maxBatch));
    addNumber(app_, "--max-step-tokens", options_.maxStepTokens, 1, kMostStepTokens,
              fmt::format("Tokens in a step. Default: {}", options_.maxStepTokens));
    addNumber(app_, "--page-size", options_.pageTokens, kernels::kStrip, 4096,
              fmt::format("Tokens in a page of the KV cache. Default: {}", options_.pageTokens));
  }

  void finishOptions() {
    if (stage_.empty() && output_.value_or("").empty())
      fail(ErrorKind::Usage, "-o PLAN is required. See `ingot compile --help`.");
    if (options_.pageTokens % kernels::kStrip != 0)
      fail(ErrorKind::Usage, "--page-size is {}, but must be a multiple of {}", options_.pageTokens,
           kernels::kStrip);
    if (targets_.empty())
      targets_ = {"host"};
    for (auto name = targets_.begin(); name != targets_.end(); ++name)
      if (std::find(targets_.begin(), name, *name) == name)
        options_.targets.push_back(kernels::Target::find(*name));
    if (!quantize_.empty())
      options_.quantizeBits = quantize_ == "int8" ? 8 : 4;
    if (family_ == "")
      fail(ErrorKind::Usage, "--family needs the name of a file");
    if (chatTemplate_ == "")
      fail(ErrorKind::Usage, "--chat-template needs the name of a file, or none");
    const std::filesystem::path tokenizer = options_.tokenizer;
    for (const char *file : {"tokenizer.json", "tokenizer.model", "vocab.json"})
      if (tokenizer.filename() == file)
        options_.tokenizer = (tokenizer.parent_path() / ".").string();
    options_.chatTemplate = chatTemplate_.value_or("");
    options_.family = family_;
    options_.tempsFolder = tempsFolder_;
  }

  void compile() const {
    const auto start = std::chrono::steady_clock::now();
    compilePlan(options_, *output_);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    log::info("wrote {} ({}) in {:.1f} s", *output_,
              formatBytes(std::filesystem::file_size(*output_)), taken.count());
  }

  CLI::App app_{"Compile a Hugging Face language model into a plan.", "ingot compile"};
  CompileOptions options_;
  std::vector<std::string> targets_;
  std::string quantize_;
  std::string stage_;
  std::optional<std::string> output_, chatTemplate_, family_, tempsFolder_;
};

} // namespace
} // namespace ingot::cli

int main(int argc, char **argv) {
  return ingot::runMain([&] { ingot::cli::CompileCommand().execute(argc, argv); });
}
