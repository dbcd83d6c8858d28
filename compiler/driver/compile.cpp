#include "compiler/driver/compile.h"

#include "compiler/checkpoint/end_of_text.h"
#include "compiler/driver/pipeline.h"
#include "compiler/driver/program_metadata.h"
#include "compiler/families/describe_model.h"
#include "compiler/hub/model_source.h"
#include "compiler/packing/pack.h"
#include "runtime/support/arithmetic.h"
#include "runtime/support/error.h"
#include "runtime/support/log.h"
#include "runtime/support/progress.h"
#include "runtime/support/version.h"
#include "runtime/text/tokenizer.h"
#include "runtime/text/tokenizer_compiler.h"

#include <deque>

namespace ingot {
namespace {

/// Everything that comes from outside, checked before any code is generated.
struct Source {
  Source(const CompileOptions &options, bool needsTokenizer)
      : folder(resolveModel(options.model,
                            {.revision = options.revision,
                             .weights = !options.syntheticWeights,
                             .tokenizer = needsTokenizer && options.tokenizer.empty()})),
        checkpoint(options.syntheticWeights ? std::nullopt
                                            : std::optional(Checkpoint::open(folder.path))),
        model(describeModel(folder.path, checkpoint ? &*checkpoint : nullptr, options.family)) {}

  ModelFolder folder;
  std::optional<Checkpoint> checkpoint;
  spec::Model model;
};

void settleLimits(CompileOptions &options, const spec::Model &model) {
  if (options.maxContext > model.maxContext)
    fail(ErrorKind::Usage, "--max-context is {}, but the model's own context is {} tokens",
         *options.maxContext, model.maxContext);
  options.maxContext = options.maxContext.value_or(model.maxContext);
  // Each sequence in a step brings at least one token.
  options.maxBatch = std::min(options.maxBatch, options.maxStepTokens);
  if (options.maxBatch * ceilDiv(*options.maxContext, options.pageTokens) > INT32_MAX)
    fail(ErrorKind::Usage,
         "{} sequences of {} tokens need too many pages. Lower --max-batch or "
         "--max-context.",
         options.maxBatch, *options.maxContext);
}

/// Empty where the plan is to have none.
std::vector<uint8_t> readTokenizer(const CompileOptions &options, const Source &source) {
  if (options.tokenizer == "none")
    return {};
  const std::filesystem::path folder =
      options.tokenizer.empty() ? source.folder.path : std::filesystem::path(options.tokenizer);
  std::error_code ignored;
  if (options.syntheticWeights && options.tokenizer.empty() &&
      !std::filesystem::exists(folder / "tokenizer.json", ignored))
    return {};
  std::vector<uint8_t> compiled = compileTokenizer(folder);
  const int32_t size = Tokenizer(compiled).size();
  if (size > source.model.vocabSize)
    log::warn("{} has ids up to {}, but the model's vocab_size is {}. Text that needs a higher id "
              "will be refused.",
              (folder / "tokenizer.json").string(), size - 1, source.model.vocabSize);
  return compiled;
}

/// Limits and targets have fields of their own, and paths would make equal plans differ.
std::vector<std::string> flagsOf(const CompileOptions &options) {
  std::vector<std::string> flags;
  if (options.quantizeBits != 0)
    flags.push_back(fmt::format("--quantize int{}", options.quantizeBits));
  if (options.dtype != "auto")
    flags.push_back("--dtype " + options.dtype);
  if (options.exact)
    flags.emplace_back("--exact");
  if (options.family)
    flags.push_back("--family " + options.family->filename().string());
  if (options.syntheticWeights)
    flags.emplace_back("--synthetic-weights");
  return flags;
}

fb::PlanT describePlan(const CompileOptions &options, const Source &source) {
  fb::PlanT plan;
  plan.compiler_version = version();
  plan.flags = flagsOf(options);
  plan.model = std::make_unique<fb::ModelT>();
  plan.model->name = source.folder.name;
  plan.model->revision = source.folder.revision;
  plan.model->family = source.model.family;
  plan.model->parameters = source.model.parameters;
  plan.model->layers = source.model.layers.size();
  plan.model->vocab_size = source.model.vocabSize;
  plan.model->end_of_text_ids = readEndOfTextIds(source.folder.path, source.model.vocabSize);
  plan.limits = std::make_unique<fb::LimitsT>();
  plan.limits->max_context = *options.maxContext;
  plan.limits->max_batch = options.maxBatch;
  plan.limits->max_step_tokens = options.maxStepTokens;
  plan.limits->page_tokens = options.pageTokens;
  return plan;
}

SegmentSource segmentOf(fb::SegmentKind kind, Bytes bytes) {
  return {kind, bytes.size(), [bytes](const ByteSink &sink) { sink(bytes); }};
}

SegmentSource weightsSegment(mlir::ModuleOp module, const Checkpoint &checkpoint, uint64_t bytes) {
  return {fb::SegmentKind::Weights, bytes, [module, &checkpoint, bytes](const ByteSink &sink) {
            Progress progress("packing weights", bytes);
            uint64_t done = 0;
            for (llm::WeightOp weight : weightsInOrder(module))
              packing::packWeight(weight, checkpoint, [&](Bytes piece) {
                sink(piece);
                progress.update(done += piece.size());
              });
          }};
}

} // namespace

void compilePlan(CompileOptions options, const std::filesystem::path &output) {
  const Source source(options, /*needsTokenizer=*/true);
  settleLimits(options, source.model);
  fb::PlanT plan = describePlan(options, source);
  const std::vector<uint8_t> tokenizer = readTokenizer(options, source);

  std::vector<SegmentSource> segments;
  if (!tokenizer.empty()) {
    plan.tokenizer_segment = segments.size();
    segments.push_back(segmentOf(fb::SegmentKind::Tokenizer, tokenizer));
  }

  Pipeline pipeline(source.model, options);
  std::deque<Pipeline::Compiled> compiled;
  for (const kernels::cpu::Target &target : options.targets) {
    const auto &[module, code] = compiled.emplace_back(pipeline.compile(target));
    plan.programs.push_back(describeProgram(*module, target, options.syntheticWeights));
    plan.programs.back()->code_segment = segments.size();
    segments.push_back(segmentOf(fb::SegmentKind::Code,
                                 {reinterpret_cast<const uint8_t *>(code.data()), code.size()}));
  }

  // Every CPU has the same weight layout, so all the programs share one segment.
  if (source.checkpoint) {
    for (const auto &program : plan.programs)
      program->weights_segment = segments.size();
    segments.push_back(weightsSegment(*compiled.front().module, *source.checkpoint,
                                      plan.programs.front()->weights_bytes));
  }
  writePlanFile(output, std::move(plan), segments);
}

std::string printStage(CompileOptions options, Stage stage) {
  const Source source(options, /*needsTokenizer=*/false);
  settleLimits(options, source.model);
  return Pipeline(source.model, options).print(stage);
}

} // namespace ingot
