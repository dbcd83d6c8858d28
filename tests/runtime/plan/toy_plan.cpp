#include "tests/runtime/plan/toy_plan.h"

#include "runtime/plan/kernel_abi.h"
#include "runtime/support/arithmetic.h"

#include <sys/utsname.h>

namespace ingot::test {
namespace {

using namespace toy;

/// Both int32 and float.
constexpr int64_t kValueBytes = 4;

fb::Binding addInput(fb::ProgramT &program, fb::InputKind kind, int64_t bytes) {
  fb::InputT &input = addTo(program.inputs);
  input.kind = kind;
  input.offset_bytes = program.step_bytes;
  input.size_bytes = bytes;
  program.step_bytes += roundUp(bytes, abi::kAlignment);
  return {fb::Space::Input, static_cast<uint32_t>(program.inputs.size() - 1)};
}

fb::Binding addBuffer(fb::ProgramT &program, int64_t bytes, uint32_t first, uint32_t last) {
  fb::BufferT &buffer = addTo(program.buffers);
  buffer.offset_bytes = program.arena_bytes;
  buffer.size_bytes = bytes;
  buffer.first_dispatch = first;
  buffer.last_dispatch = last;
  program.arena_bytes += roundUp(bytes, abi::kAlignment);
  return {fb::Space::Buffer, static_cast<uint32_t>(program.buffers.size() - 1)};
}

fb::KernelT &addDispatch(fb::ProgramT &program, const std::string &name, fb::Domain domain,
                         uint32_t blockRows, uint32_t columns, std::vector<fb::Binding> bindings) {
  fb::KernelT &kernel = addTo(program.kernels);
  kernel.name = name;
  kernel.summary = "the toy's " + name;
  kernel.domain = domain;
  kernel.block_rows = blockRows;
  kernel.columns = columns;
  kernel.binding_count = bindings.size();
  fb::DispatchT &dispatch = addTo(program.dispatches);
  dispatch.kernel = program.kernels.size() - 1;
  dispatch.bindings = std::move(bindings);
  if (dispatch.kernel != 0)
    dispatch.after = {dispatch.kernel - 1};
  return kernel;
}

void addWork(fb::ProgramT &program) {
  using enum fb::InputKind;
  const fb::Binding ids = addInput(program, TokenIds, kMaxStepTokens * kValueBytes);
  const fb::Binding positions = addInput(program, Positions, kMaxStepTokens * kValueBytes);
  const fb::Binding rows = addInput(program, LogitRows, kMaxBatch * kValueBytes);
  const fb::Binding slots = addInput(program, CacheSlots, kMaxStepTokens * kValueBytes);
  const fb::Binding tables =
      addInput(program, PageTables, kValueBytes * kMaxBatch * kMaxContext / kPageTokens);
  const fb::Binding items = addInput(
      program, AttentionItems, (kMaxStepTokens + kMaxSplitSegments) * sizeof(abi::AttentionItem));
  const fb::Binding splits = addInput(program, SplitTokens, kMaxBatch * sizeof(abi::SplitToken));
  const fb::Binding sums = addBuffer(program, kMaxStepTokens * kValueBytes, 1, 3);
  const fb::Binding partials = addBuffer(program, kMaxSplitSegments * kValueBytes, 1, 2);
  const fb::Binding logits = addBuffer(program, kMaxBatch * kLogitsStride * kValueBytes, 3, 3);
  const fb::Binding weight(fb::Space::Weight, 0);
  // The second cache, so that its place in the pool matters.
  const fb::Binding cache(fb::Space::Cache, 1);

  addDispatch(program, "embed", fb::Domain::Tokens, 3, 1, {ids, positions, slots, weight, cache});
  addDispatch(program, "attend", fb::Domain::AttentionItems, 1, 1,
              {items, positions, tables, cache, sums, partials});
  addDispatch(program, "merge", fb::Domain::SplitTokens, 2, 1, {splits, partials, sums});
  addDispatch(program, "head", fb::Domain::LogitRows, 2, kVocabSize, {rows, sums, logits})
      .scratch_bytes = 2 * kValueBytes;

  fb::OutputT &output = addTo(program.outputs);
  output.name = "logits";
  output.buffer = logits.index();
  output.domain = fb::Domain::LogitRows;
  output.columns = kVocabSize;
  output.row_stride_bytes = kLogitsStride * kValueBytes;
}

void describeProgram(fb::ProgramT &program) {
  utsname host{};
  ::uname(&host);
  program.target = std::make_unique<fb::TargetT>();
  program.target->name = "baseline";
  program.target->architecture = host.machine;
  program.kernel_abi = abi::kVersion;
  program.code_segment = 0;
  program.weights_segment = 2;
  program.attention = std::make_unique<fb::AttentionTilingT>();
  program.attention->item_tokens = kItemTokens;
  program.attention->segment_keys = kSegmentKeys;
  program.attention->max_split_segments = kMaxSplitSegments;

  fb::WeightT &weight = addTo(program.weights);
  weight.name = "embedding";
  weight.encoding = "f32";
  weight.shape = {kVocabSize};
  weight.offset_bytes = abi::kAlignment;
  weight.size_bytes = kVocabSize * kValueBytes;
  program.weights_bytes = weight.offset_bytes + weight.size_bytes;

  addTo(program.cache_groups).description = "one float";
  for (int layer = 0; layer < 2; ++layer)
    addTo(program.caches).page_bytes = kPageTokens * kSlotStride * kValueBytes;
  addWork(program);
}

void addSampling(fb::ProgramT &program) {
  addInput(program, fb::InputKind::Counts, 4 * kValueBytes);
  const fb::Binding draws =
      addInput(program, fb::InputKind::Sampling, kMaxBatch * sizeof(abi::SamplingRow));
  const fb::Binding logits(fb::Space::Buffer, program.outputs[0]->buffer);
  const fb::Binding tokens = addBuffer(program, kMaxBatch * kValueBytes, 4, 4);
  addDispatch(program, "sample", fb::Domain::LogitRows, 1, 1, {draws, logits, tokens});

  fb::OutputT &output = addTo(program.outputs);
  output.name = "tokens";
  output.buffer = tokens.index();
  output.domain = fb::Domain::LogitRows;
  output.columns = 1;
  output.row_stride_bytes = kValueBytes;
}

void addBucket(fb::ProgramT &program, uint32_t tokens) {
  fb::BucketT &bucket = addTo(program.buckets);
  bucket.max_tokens = tokens;
  for (const auto &kernel : program.kernels) {
    fb::LaunchT &launch = addTo(bucket.launches);
    launch.symbol = kernel->name + '_' + std::to_string(tokens);
    launch.blocks_x = tokens;
    launch.blocks_y = bucket.launches.size();
    launch.threads = 64;
  }
}

} // namespace

ToyPlan::ToyPlan() : weights(abi::kAlignment, '\0') {
  metadata.compiler_version = "0.0.0";
  metadata.model = std::make_unique<fb::ModelT>();
  metadata.model->name = "toy";
  metadata.model->family = "toys";
  metadata.model->vocab_size = kVocabSize;
  metadata.limits = std::make_unique<fb::LimitsT>();
  metadata.limits->max_context = kMaxContext;
  metadata.limits->max_batch = kMaxBatch;
  metadata.limits->max_step_tokens = kMaxStepTokens;
  metadata.limits->page_tokens = kPageTokens;
  metadata.tokenizer_segment = 1;
  describeProgram(addTo(metadata.programs));
  for (int32_t token = 0; token < kVocabSize; ++token) {
    const float value = embedding(token);
    weights.append(reinterpret_cast<const char *>(&value), sizeof value);
  }
}

void ToyPlan::retarget(fb::DeviceKind gpu) {
  const bool isCuda = gpu == fb::DeviceKind::Cuda;
  fb::TargetT &target = *program().target;
  target.device = gpu;
  target.name = isCuda ? "rtx3090" : "hip:gfx90a";
  target.architecture = isCuda ? "sm_86" : "gfx90a";
  target.min_driver_version = isCuda ? 12000 : 60000000;
  code = std::string("code") + '\0';
  if (isCuda) {
    cubin = std::string("cubin") + '\0';
    program().binary_segment = 3;
  }
  addSampling(program());
  for (const auto &kernel : program().kernels) {
    kernel->block_rows = kernel->columns = 1;
    kernel->scratch_bytes = 0;
  }
  addBucket(program(), 2);
  addBucket(program(), kMaxStepTokens);
}

std::filesystem::path ToyPlan::write() const {
  std::vector segments = {segmentOf(fb::SegmentKind::Code, code),
                          segmentOf(fb::SegmentKind::Tokenizer, tokenizer),
                          segmentOf(fb::SegmentKind::Weights, weights)};
  if (!cubin.empty())
    segments.push_back(segmentOf(fb::SegmentKind::Code, cubin));
  std::filesystem::path path = folder.path() / "toy.plan";
  writePlanFile(path, metadata, segments);
  return path;
}

SegmentSource segmentOf(fb::SegmentKind kind, const std::string &content) {
  return {kind, content.size(), [&content](const ByteSink &sink) {
            sink({reinterpret_cast<const uint8_t *>(content.data()), content.size()});
          }};
}

std::string contentOf(const std::filesystem::path &path) {
  return std::string(MappedFile(path).text());
}

} // namespace ingot::test
