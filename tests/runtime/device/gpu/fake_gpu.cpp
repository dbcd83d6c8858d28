#include "tests/runtime/device/gpu/fake_gpu.h"

#include "runtime/plan/kernel_abi.h"
#include "tests/runtime/plan/toy_model.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

extern "C" std::remove_pointer_t<ingot::abi::CpuKernel> embed, attend, merge, head;

namespace ingot::test {
namespace {

FakeGpu *instance = nullptr;

/// Greedy, or else the seed modulo the ids, so that a test can tell what the kernel was given.
void sample(void *const *bindings, void *, int32_t row, int32_t, int32_t, int32_t) {
  const abi::SamplingRow &draw = static_cast<const abi::SamplingRow *>(bindings[0])[row];
  const float *logits = static_cast<const float *>(bindings[1]) + row * toy::kLogitsStride;
  ASSERT_GT(draw.idLimit, 0);
  const int64_t id = draw.inverseTemperature == 0
                         ? std::max_element(logits, logits + draw.idLimit) - logits
                         : (draw.seedLow + draw.seedHigh) % draw.idLimit;
  static_cast<float *>(bindings[2])[row] = std::isfinite(*logits) ? static_cast<float>(id) : -1;
}

struct Kernel {
  abi::CpuKernel run;
  fb::Domain domain;
  int32_t columns;
  size_t bindings;
};

/// A symbol is a kernel's name, then an underscore and anything.
const Kernel *findKernel(const std::string &symbol) {
  static const std::map<std::string, Kernel> kernels = {
      {"embed", {embed, fb::Domain::Tokens, 1, 5}},
      {"attend", {attend, fb::Domain::AttentionItems, 1, 6}},
      {"merge", {merge, fb::Domain::SplitTokens, 1, 3}},
      {"head", {head, fb::Domain::LogitRows, toy::kVocabSize, 3}},
      {"sample", {sample, fb::Domain::LogitRows, 1, 3}}};
  const auto found = kernels.find(symbol.substr(0, symbol.find('_')));
  return found == kernels.end() ? nullptr : &found->second;
}

} // namespace

std::vector<fb::DeviceKind> builtVendors() {
  std::vector<fb::DeviceKind> vendors;
#ifdef INGOT_HAS_CUDA
  vendors.push_back(fb::DeviceKind::Cuda);
#endif
#ifdef INGOT_HAS_HIP
  vendors.push_back(fb::DeviceKind::Hip);
#endif
  return vendors;
}

FakeGpu::FakeGpu(fb::DeviceKind vendor)
    : kind(vendor), version(vendor == fb::DeviceKind::Cuda ? 12040 : 60241134),
      devices{{vendor == fb::DeviceKind::Cuda ? "sm_86" : "gfx90a:sramecc+:xnack-"}} {
  instance = this;
}

FakeGpu::~FakeGpu() {
  for (const auto &[handle, left] : objects_)
    ADD_FAILURE() << "leaked a " << left.kind;
  instance = nullptr;
}

FakeGpu &FakeGpu::current() { return *instance; }

std::unique_ptr<GpuDriver> FakeGpu::driver() const {
#ifdef INGOT_HAS_CUDA
  if (kind == fb::DeviceKind::Cuda)
    return fakeCudaDriver();
#endif
#ifdef INGOT_HAS_HIP
  if (kind == fb::DeviceKind::Hip)
    return fakeHipDriver();
#endif
  return nullptr;
}

int64_t FakeGpu::count(std::string_view partOfName) const {
  return std::ranges::count_if(
      calls, [&](const std::string &name) { return name.find(partOfName) != std::string::npos; });
}

int FakeGpu::enter(const char *name) {
  calls.emplace_back(name);
  const bool named = !failingName.empty() && calls.back().find(failingName) != std::string::npos;
  if (!named && calls.size() - 1 != failingCall)
    return Success;
  // A stream that reports an error has stopped.
  if (calls.back().ends_with("StreamSynchronize"))
    queue_.clear();
  return failure;
}

void *FakeGpu::add(const std::string &objectKind, size_t bytes) {
  if (objectKind != "context") {
    EXPECT_EQ(thread_, std::this_thread::get_id()) << "no current context";
  }
  EXPECT_GT(bytes, 0U);
  // As floats these bytes are NaN, and as counts they are -1.
  Object created{objectKind, std::vector<uint8_t>(bytes, 0xff)};
  uint8_t *handle = created.bytes.data();
  objects_.emplace(handle, std::move(created));
  if (objectKind == "device" && !firstMemory_)
    firstMemory_ = handle;
  if (objectKind == "pinned")
    largestPinnedBytes = std::max<uint64_t>(largestPinnedBytes, bytes);
  return handle;
}

void FakeGpu::remove(const std::string &objectKind, void *handle) {
  EXPECT_TRUE(queue_.empty()) << "freed a " << objectKind << " while work was queued";
  if (objectKind == "context") {
    ASSERT_EQ(objects_.size(), 1U) << "released the context before what it holds";
    objects_.clear();
    return;
  }
  EXPECT_EQ(thread_, std::this_thread::get_id()) << "no current context";
  objects_.erase(object(objectKind, handle).bytes.data());
  if (handle == firstMemory_)
    firstMemory_ = nullptr;
}

FakeGpu::Object &FakeGpu::object(const std::string &objectKind, const void *address, size_t bytes) {
  const auto *first = static_cast<const uint8_t *>(address);
  auto found = objects_.upper_bound(first);
  if (found == objects_.begin() || (--found)->second.kind != objectKind ||
      first + bytes > found->first + found->second.bytes.size())
    throw std::logic_error("an address is not within a " + objectKind);
  return found->second;
}

void FakeGpu::enqueue(std::function<void()> work) {
  EXPECT_EQ(thread_, std::this_thread::get_id()) << "no current context";
  queue_.push_back(std::move(work));
  ++queued_;
}

void FakeGpu::runUntil(uint64_t mark) {
  for (; queued_ - queue_.size() < mark; queue_.pop_front())
    queue_.front()();
}

int FakeGpu::synchronize() {
  runUntil(queued_);
  return faulted_ ? IllegalAddress : Success;
}

void FakeGpu::copy(void *to, const char *toKind, const void *from, const char *fromKind,
                   size_t bytes) {
  object(fromKind, from, bytes);
  (object(toKind, to, bytes).kind == "device" ? bytesToDevice : bytesToHost) += bytes;
  enqueue([=] { std::memcpy(to, from, bytes); });
}

int FakeGpu::loadModule(void **module, const void *image) {
  images.emplace_back(static_cast<const char *>(image));
  if (std::ranges::count(refusedImages, images.back()) != 0)
    return NoBinaryForGpu;
  create("module", module);
  return Success;
}

int FakeGpu::findFunction(void **function, void *module, const char *symbol) {
  object("module", module);
  *function = &symbols_.emplace_back(symbol);
  return findKernel(symbol) ? Success : NotFound;
}

FakeGpu::Node FakeGpu::nodeOf(void *function, std::array<uint32_t, 3> grid,
                              std::array<uint32_t, 3> block, void **parameters) const {
  Node node{*static_cast<std::string *>(function), grid, block};
  for (size_t i = 0; i <= findKernel(node.symbol)->bindings; ++i)
    node.arguments.push_back(*static_cast<void **>(parameters[i]));
  return node;
}

void *FakeGpu::addNode(void *graph, Node node, std::span<void *const> after) {
  std::deque<Node> &nodes = object("graph", graph).nodes;
  for (void *earlier : after)
    node.after.push_back(std::ranges::find(nodes, earlier, [](Node &n) -> void * { return &n; }) -
                         nodes.begin());
  return &nodes.emplace_back(std::move(node));
}

void *FakeGpu::instantiate(void *graph) {
  void *executable = add("executable", 1);
  object("executable", executable).nodes = graphs.emplace_back(object("graph", graph).nodes);
  return executable;
}

void FakeGpu::launch(const Node &node) {
  for (void *argument : node.arguments)
    object("device", argument);
  launches.push_back(node);
  enqueue([this, node] {
    faulted_ |= node.symbol == faultingKernel;
    const Kernel &kernel = *findKernel(node.symbol);
    const auto *counts = static_cast<const int32_t *>(node.arguments.back());
    float scratch = 0;
    for (int32_t row = 0; row < counts[static_cast<int>(kernel.domain)]; ++row)
      for (int32_t column = 0; column < kernel.columns; ++column)
        kernel.run(node.arguments.data(), &scratch, row, 1, column, 0);
  });
}

void FakeGpu::launchGraph(void *executable) {
  for (const Node &node : object("executable", executable).nodes)
    launch(node);
}

} // namespace ingot::test
