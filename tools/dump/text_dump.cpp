#include "tools/dump/text_dump.h"

#include "runtime/device/gpu/driver.h"
#include "runtime/support/arithmetic.h"
#include "runtime/support/text_format.h"
#include "tools/dump/text_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace ingot {
namespace {

using std::to_string;

/// A name or description from the plan, cut to what a person would read.
std::string text(const flatbuffers::String *field) {
  constexpr size_t kLongest = 256;
  const std::string_view whole = view(field);
  return std::string(whole.substr(0, kLongest)) + (whole.size() > kLongest ? "..." : "");
}

template <typename List, typename Spell>
std::string join(const List *items, Spell spell) {
  constexpr size_t kLongest = 1024;
  std::string joined;
  for (const auto item : list(items)) {
    if (joined.size() > kLongest)
      return joined + " ...";
    joined += (joined.empty() ? "" : " ") + spell(item);
  }
  return joined.empty() ? "none" : joined;
}

const char *domainName(fb::Domain domain) {
  switch (domain) {
  case fb::Domain::Tokens:
    return "tokens";
  case fb::Domain::LogitRows:
    return "logit rows";
  case fb::Domain::AttentionItems:
    return "attention items";
  case fb::Domain::SplitTokens:
    break;
  }
  return "split tokens";
}

bool isGpu(const fb::Program &program) { return program.target()->device() != fb::DeviceKind::Cpu; }

std::string toolCalls(const fb::ToolConvention *tools) {
  if (!tools)
    return "no known convention";
  return fmt::format("{}: {}...{}{}", text(tools->name()), text(tools->opener()),
                     text(tools->closer()), tools->single_call() ? ", one in a message" : "");
}

void addChat(const fb::Chat *chat, TextTable &table) {
  if (!chat)
    return table.add({"chat template", "none"});
  table.add(
      {"chat template",
       fmt::format("{} from {}{}", formatBytes(chat->default_template()->size()),
                   text(chat->origin()), chat->tool_template() ? ", and one for tools" : "")});
  table.add({"  tokens", join(chat->special_tokens(), [](const fb::NamedToken *token) {
               return text(token->name()) + "=" + text(token->text());
             })});
  table.add({"  tool calls", toolCalls(chat->tools())});
  if (const fb::Thinking *thinking = chat->thinking())
    table.add({"  thinking", text(thinking->opener()) + "..." + text(thinking->closer())});
}

std::string samplingDefaults(const fb::SamplingDefaults &defaults) {
  std::string result;
  const auto add = [&](const char *name, auto value) {
    if (value)
      result += fmt::format("{}{} {}", result.empty() ? "" : ", ", name, *value);
  };
  add("do_sample", defaults.do_sample());
  add("temperature", defaults.temperature());
  add("top_k", defaults.top_k());
  add("top_p", defaults.top_p());
  add("min_p", defaults.min_p());
  add("repetition_penalty", defaults.repetition_penalty());
  add("max_new_tokens", defaults.max_new_tokens());
  return result;
}

std::string summary(const Plan &plan) {
  const fb::Plan &metadata = plan.metadata();
  const fb::Model &model = plan.model();
  const fb::Limits &limits = plan.limits();
  TextTable table("<<");
  table.add({"model", text(model.name())});
  if (model.revision())
    table.add({"revision", text(model.revision())});
  table.add({"family", fmt::format("{}, {} layers, {} parameters", text(model.family()),
                                   model.layers(), model.parameters())});
  table.add({"vocabulary", fmt::format("{} ids; end of text: {}", model.vocab_size(),
                                       join(model.end_of_text_ids(),
                                            [](uint32_t id) { return to_string(id); }))});
  table.add({"tokenizer", plan.tokenizer() ? formatBytes(plan.tokenizer()->size()) : "none"});
  addChat(metadata.chat(), table);
  if (metadata.sampling())
    table.add({"sampling", samplingDefaults(*metadata.sampling())});
  table.add({"limits", fmt::format("context {}, batch {}, {} tokens a step, {} tokens a page",
                                   limits.max_context(), limits.max_batch(),
                                   limits.max_step_tokens(), limits.page_tokens())});
  table.add({"compiler", "ingot " + text(metadata.compiler_version())});
  table.add({"flags", join(metadata.flags(), text)});
  table.add({"file", formatBytes(plan.fileBytes())});
  for (const fb::Program *program : list(metadata.programs())) {
    const fb::Target &target = *program->target();
    table.add({"target", fmt::format("{} ({})", text(target.name()), text(target.architecture()))});
    if (isGpu(*program))
      table.add(
          {"  driver", describeDriver(target.device(), target.min_driver_version()) + " or later"});
    else
      table.add({"  features", join(target.features(), text)});
    table.add({"  code",
               fmt::format("{}: {} kernels in {} dispatches",
                           formatBytes(plan.segment(program->code_segment()).size()),
                           list(program->kernels()).size(), list(program->dispatches()).size())});
    if (target.device() == fb::DeviceKind::Cuda)
      table.add({"  cubin", program->binary_segment()
                                ? formatBytes(plan.segment(*program->binary_segment()).size())
                                : "none: the driver compiles the PTX"});
    table.add({"  weights", formatBytes(program->weights_bytes()) +
                                (program->weights_segment() ? "" : ", synthetic")});
  }
  return table.render("Plan " + plan.name());
}

std::vector<uint64_t> dispatchesOfEachKernel(const fb::Program &program) {
  std::vector<uint64_t> uses(list(program.kernels()).size());
  for (const fb::Dispatch *dispatch : list(program.dispatches()))
    ++uses[dispatch->kernel()];
  return uses;
}

TextTable gpuKernels(const fb::Program &program) {
  const std::vector<uint64_t> uses = dispatchesOfEachKernel(program);
  TextTable table("<><<");
  table.add({"name", "dispatches", "rows", "computes"});
  for (uint32_t i = 0; i < uses.size(); ++i) {
    const fb::Kernel &kernel = *program.kernels()->Get(i);
    table.add({text(kernel.name()), to_string(uses[i]), domainName(kernel.domain()),
               text(kernel.summary())});
  }
  return table;
}

TextTable launches(const fb::Program &program) {
  TextTable table("><<>>");
  table.add({"tokens", "kernel", "symbol", "blocks", "threads"});
  for (const fb::Bucket *bucket : list(program.buckets())) {
    for (uint32_t i = 0; i < list(bucket->launches()).size(); ++i) {
      const fb::Launch &launch = *bucket->launches()->Get(i);
      table.add({i == 0 ? fmt::format("to {}", bucket->max_tokens()) : "",
                 text(program.kernels()->Get(i)->name()), text(launch.symbol()),
                 fmt::format("{} x {}", launch.blocks_x(), launch.blocks_y()),
                 to_string(launch.threads())});
    }
  }
  return table;
}

TextTable cpuKernels(const fb::Program &program) {
  const std::vector<uint64_t> uses = dispatchesOfEachKernel(program);
  TextTable table("<><>>><");
  table.add({"name", "dispatches", "rows", "block", "columns", "scratch", "computes"});
  for (uint32_t i = 0; i < uses.size(); ++i) {
    const fb::Kernel &kernel = *program.kernels()->Get(i);
    table.add({text(kernel.name()), to_string(uses[i]), domainName(kernel.domain()),
               to_string(kernel.block_rows()), to_string(kernel.columns()),
               formatBytes(kernel.scratch_bytes()), text(kernel.summary())});
  }
  return table;
}

TextTable weights(const fb::Program &program) {
  struct Totals {
    uint64_t tensors = 0;
    uint64_t bytes = 0;
    double values = 0;
  };
  std::map<std::string, Totals> byEncoding;
  for (const fb::Weight *weight : list(program.weights())) {
    double values = 1;
    for (const uint64_t extent : list(weight->shape()))
      values *= static_cast<double>(extent);
    Totals &totals = byEncoding[text(weight->encoding())];
    ++totals.tensors;
    totals.bytes += weight->size_bytes();
    totals.values += values;
  }
  TextTable table("<>>>>");
  table.add({"encoding", "tensors", "values", "size", "bits per value"});
  for (const auto &[encoding, totals] : byEncoding) {
    const double bits = 8 * static_cast<double>(totals.bytes) / std::max(totals.values, 1.0);
    table.add({encoding, to_string(totals.tensors), fmt::format("{:.0f}", totals.values),
               formatBytes(totals.bytes), fmt::format("{:.2f}", bits)});
  }
  return table;
}

TextTable memory(const fb::Program &program, const fb::Limits &limits) {
  uint64_t unshared = 0;
  for (const fb::Buffer *buffer : list(program.buffers()))
    unshared += buffer->size_bytes();
  uint64_t scratch = 0;
  for (const fb::Kernel *kernel : list(program.kernels()))
    scratch = std::max(scratch, kernel->scratch_bytes());
  const uint64_t pageBytes = bytesPerPage(program);

  TextTable table("<><");
  const char *stored = isGpu(program) ? "uploaded from the file" : "mapped from the file";
  table.add({"weights", formatBytes(program.weights_bytes()),
             program.weights_segment() ? stored : "random, filled at load"});
  table.add({"arena", formatBytes(program.arena_bytes()),
             fmt::format("{} buffers, which would take {} without sharing",
                         list(program.buffers()).size(), formatBytes(unshared))});
  table.add({"step buffer", formatBytes(program.step_bytes())});
  if (!isGpu(program))
    table.add({"scratch", formatBytes(scratch), "for each thread"});
  table.add({"KV per token", formatBytes(pageBytes / limits.page_tokens()),
             fmt::format("{} caches: {}", list(program.caches()).size(),
                         join(program.cache_groups(), [](const fb::CacheGroup *group) {
                           return fmt::format("[{}]", text(group->description()));
                         }))});
  table.add({"KV per sequence",
             formatBytes(pageBytes * ceilDiv(limits.max_context(), limits.page_tokens())),
             fmt::format("at the full context of {} tokens", limits.max_context())});
  return table;
}

} // namespace

std::string dumpText(const Plan &plan) {
  std::string result = summary(plan);
  for (const fb::Program *program : list(plan.metadata().programs())) {
    const std::string target = text(program->target()->name());
    const TextTable kernels = isGpu(*program) ? gpuKernels(*program) : cpuKernels(*program);
    result += '\n' + kernels.render("Kernels for " + target);
    if (isGpu(*program))
      result += '\n' + launches(*program).render("Buckets for " + target);
    result += '\n' + weights(*program).render("Weights for " + target);
    result += '\n' + memory(*program, plan.limits()).render("Memory for " + target);
  }
  return result;
}

} // namespace ingot
