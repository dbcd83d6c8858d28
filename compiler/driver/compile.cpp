#include "compiler/driver/compile.h"

#include "compiler/checkpoint/end_of_text.h"
#include "compiler/driver/chat_files.h"
#include "compiler/driver/chat_metadata.h"
#include "compiler/driver/pipeline.h"
#include "compiler/driver/program_metadata.h"
#include "compiler/driver/sampling_defaults.h"
#include "compiler/families/describe_model.h"
#include "compiler/hub/model_source.h"
#include "compiler/packing/pack.h"
#include "compiler/writer/atomic_file.h"
#include "runtime/support/arithmetic.h"
#include "runtime/support/error.h"
#include "runtime/support/log.h"
#include "runtime/support/progress.h"
#include "runtime/support/version.h"
#include "runtime/text/tokenizer.h"
#include "runtime/text/tokenizer_compiler.h"

#include <map>

namespace ingot {
namespace {

namespace fs = std::filesystem;

/// Everything that comes from outside, checked before any code is generated.
struct Source {
  Source(const CompileOptions &options, bool needsTokenizer)
      : folder(resolveModel(options.model,
                            {.revision = options.revision,
                             .weights = !options.syntheticWeights,
                             .tokenizer = needsTokenizer && options.tokenizer.empty()})),
        checkpoint(options.syntheticWeights ? std::nullopt
                                            : std::optional(Checkpoint::open(folder.path))),
        model(describeModel(folder.path, checkpoint ? &*checkpoint : nullptr, options.family)),
        tokenizerFolder(options.tokenizer.empty() || options.tokenizer == "none"
                            ? folder.path
                            : fs::path(options.tokenizer)) {}

  ModelFolder folder;
  std::optional<Checkpoint> checkpoint;
  spec::Model model;
  fs::path tokenizerFolder;
};

/// A plan may live beside its checkpoint, but must not replace a part of it.
void refuseOverwritingInput(const CompileOptions &options, const Source &source,
                            const fs::path &output) {
  constexpr std::array kSideFiles = {".json", ".jinja", ".model", ".txt"};
  std::vector<fs::path> inputs;
  if (source.checkpoint)
    inputs = source.checkpoint->paths();
  if (options.family)
    inputs.push_back(*options.family);
  if (options.chatTemplate != "none")
    inputs.emplace_back(options.chatTemplate);
  inputs.push_back(toolTemplatePath(source.tokenizerFolder));
  std::error_code ignored;
  for (const fs::path &folder : {source.folder.path, source.tokenizerFolder})
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, ignored))
      if (llvm::is_contained(kSideFiles, entry.path().extension()))
        inputs.push_back(entry.path());
  for (const fs::path &input : inputs)
    if (fs::equivalent(input, output, ignored))
      fail(ErrorKind::Usage, "-o would overwrite the input {}. Name another file.", input.string());
}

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
  const fs::path &folder = source.tokenizerFolder;
  const std::optional<fs::path> vocabulary = findVocabularyFile(folder);
  if (options.syntheticWeights && options.tokenizer.empty() && !vocabulary)
    return {};
  std::vector<uint8_t> compiled = compileTokenizer(folder);
  const int32_t size = Tokenizer(compiled).size();
  if (size > source.model.vocabSize)
    log::warn("{} has ids up to {}, but the model's vocab_size is {}. Text that needs a higher id "
              "will be refused.",
              vocabulary.value_or(folder).string(), size - 1, source.model.vocabSize);
  // Models pad their vocabularies, but not by this much.
  if (size < source.model.vocabSize / 2)
    log::warn("{} has {} tokens, but the model's vocab_size is {}. Is it this model's tokenizer?",
              vocabulary.value_or(folder).string(), size, source.model.vocabSize);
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
  if (options.kvDtype != "f16")
    flags.push_back("--kv-dtype " + options.kvDtype);
  if (options.family)
    flags.push_back("--family " + options.family->filename().string());
  if (!options.chatTemplate.empty())
    flags.push_back("--chat-template " + fs::path(options.chatTemplate).filename().string());
  if (options.syntheticWeights)
    flags.emplace_back("--synthetic-weights");
  return flags;
}

fb::PlanT describePlan(const CompileOptions &options, const Source &source, Bytes tokenizer) {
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
  plan.model->end_of_text_ids = readEndOfTextIds(
      source.folder.path, source.model.vocabSize,
      tokenizer.empty() ? std::span<const int32_t>() : Tokenizer(tokenizer).endOfTextIds());
  plan.model->format = source.model.format;
  if (*options.maxContext > source.model.longRopeAfter)
    plan.model->long_rope_after = source.model.longRopeAfter;
  plan.sampling = readSamplingDefaults(source.folder.path);
  addChat({options.chatTemplate, source.folder.path, source.tokenizerFolder, tokenizer}, plan);
  plan.limits = std::make_unique<fb::LimitsT>();
  plan.limits->max_context = *options.maxContext;
  plan.limits->max_batch = options.maxBatch;
  plan.limits->max_step_tokens = options.maxStepTokens;
  plan.limits->page_tokens = options.pageTokens;
  return plan;
}

/// The plan's segments, with equal ones stored once. Each function gives a segment's number.
class Segments {
public:
  uint32_t add(fb::SegmentKind kind, std::string bytes) {
    const auto [entry, isNew] = stored_.try_emplace(std::move(bytes), sources_.size());
    const Bytes content(reinterpret_cast<const uint8_t *>(entry->first.data()),
                        entry->first.size());
    if (isNew)
      sources_.push_back(
          {kind, content.size(), [content](const ByteSink &sink) { sink(content); }});
    return entry->second;
  }

  /// The module, the target and the source are read when the plan is written.
  uint32_t addWeights(mlir::ModuleOp module, const kernels::Target &target, const Source &source,
                      uint64_t bytes) {
    for (const auto &[earlier, number] : weights_)
      if (earlier->sharesWeightsWith(target))
        return number;
    weights_.emplace_back(&target, sources_.size());
    sources_.push_back(
        {fb::SegmentKind::Weights, bytes, [=, &target, &source](const ByteSink &sink) {
           Progress progress("packing weights", bytes);
           uint64_t done = 0;
           for (llm::WeightOp weight : weightsInOrder(module))
             packing::packWeight(weight, target, *source.checkpoint, source.model,
                                 [&](Bytes piece) {
                                   sink(piece);
                                   progress.update(done += piece.size());
                                 });
         }});
    return weights_.back().second;
  }

  std::span<const SegmentSource> sources() const { return sources_; }

private:
  std::vector<SegmentSource> sources_;
  std::map<std::string, uint32_t> stored_;
  std::vector<std::pair<const kernels::Target *, uint32_t>> weights_;
};

void checkFlagsSuitTargets(const CompileOptions &options) {
  if (options.exact && options.kvDtype != "f16")
    fail(ErrorKind::Usage, "--exact keeps the KV cache in f32, so leave out --kv-dtype");
  for (const kernels::Target &target : options.targets) {
    if (target.gpu() && options.exact)
      fail(ErrorKind::Usage, "--exact is for CPUs, but {} is a GPU", target.name());
    if (target.gpu() && options.dtype == "f32")
      fail(ErrorKind::Usage,
           "{} multiplies 16-bit weights, not f32. Use --dtype auto, f16 or bf16.", target.name());
  }
}

} // namespace

void compilePlan(CompileOptions options, const fs::path &output) {
  checkFlagsSuitTargets(options);
  // An output that cannot be written should not cost a download first.
  std::ignore = AtomicFile(output);
  const Source source(options, /*needsTokenizer=*/true);
  refuseOverwritingInput(options, source, output);
  settleLimits(options, source.model);
  const std::vector<uint8_t> tokenizer = readTokenizer(options, source);
  fb::PlanT plan = describePlan(options, source, tokenizer);

  Segments segments;
  if (!tokenizer.empty())
    plan.tokenizer_segment =
        segments.add(fb::SegmentKind::Tokenizer, {tokenizer.begin(), tokenizer.end()});

  Pipeline pipeline(source.model, options);
  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> modules;
  for (const kernels::Target &target : options.targets) {
    auto [module, code, cubin] = pipeline.compile(target);
    fb::ProgramT &program =
        *plan.programs.emplace_back(describeProgram(*module, target, options.syntheticWeights));
    program.code_segment = segments.add(fb::SegmentKind::Code, std::move(code));
    if (!cubin.empty())
      program.binary_segment = segments.add(fb::SegmentKind::Code, std::move(cubin));
    modules.push_back(std::move(module));
  }
  // The weights go last, so that everything a load checks lies together.
  if (source.checkpoint)
    for (auto [program, module, target] : llvm::zip(plan.programs, modules, options.targets))
      program->weights_segment =
          segments.addWeights(*module, target, source, program->weights_bytes);
  writePlanFile(output, std::move(plan), segments.sources());
}

std::string printStage(CompileOptions options, Stage stage, const fs::path &output) {
  checkFlagsSuitTargets(options);
  const Source source(options, /*needsTokenizer=*/false);
  refuseOverwritingInput(options, source, output);
  settleLimits(options, source.model);
  return Pipeline(source.model, options).print(stage);
}

} // namespace ingot
