#pragma once

#include "runtime/device/gpu/driver.h"
#include "tests/runtime/device/allocation_count.h"

#include <deque>
#include <functional>
#include <map>
#include <thread>

namespace ingot::test {

/// Both vendors number these alike.
enum FakeStatus {
  Success = 0,
  OutOfMemory = 2,
  NoDevice = 100,
  NoBinaryForGpu = 209,
  NotFound = 500,
  IllegalAddress = 700,
  Unknown = 999,
};

/// What stands behind either vendor's table: devices that run the toy model's kernels on the host.
/// Queued work happens only when something waits for it, and misuse fails the test. One exists at a
/// time.
class FakeGpu {
public:
  struct Device {
    std::string architecture;
    uint64_t totalBytes = uint64_t{1} << 30;
    uint64_t freeBytes = uint64_t{1} << 30;
    int clockKhz = 1'600'000;
    int busBits = 4096;
    bool integrated = false;
  };

  struct Node {
    std::string symbol;
    std::array<uint32_t, 3> grid;
    std::array<uint32_t, 3> block;
    std::vector<void *> arguments{};
    /// By their order in the graph.
    std::vector<size_t> after{};
  };

  /// What a handle points at. A memory's handle is its bytes.
  struct Object {
    std::string kind;
    std::vector<uint8_t> bytes{};
    std::deque<Node> nodes{};
    /// For an event: how much work had been queued when it was recorded.
    uint64_t mark = 0;
  };

  explicit FakeGpu(fb::DeviceKind vendor);
  FakeGpu(const FakeGpu &) = delete;
  FakeGpu &operator=(const FakeGpu &) = delete;
  /// Fails the test if anything is left.
  ~FakeGpu();

  static FakeGpu &current();
  std::unique_ptr<GpuDriver> driver() const;

  /// Every entry point goes through here. `body` returns a status, or nothing for success.
  template <typename Status, typename Body>
  static Status call(const char *name, Body body) {
    const int64_t before = allocations;
    int status = current().enter(name);
    if (status == Success) {
      if constexpr (std::is_void_v<decltype(body(current()))>)
        body(current());
      else
        status = body(current());
    }
    allocations = before;
    return static_cast<Status>(status);
  }

  /// The same for a call that frees `handle`, which it does even when it fails.
  template <typename Status>
  static Status destroy(const char *name, const char *kind, void *handle) {
    current().remove(kind, handle);
    return call<Status>(name, [](FakeGpu &) {});
  }

  template <typename Handle>
  void create(const char *kind, Handle *handle, size_t bytes = 1) {
    *handle = reinterpret_cast<Handle>(add(kind, bytes));
  }

  void makeCurrent() { thread_ = std::this_thread::get_id(); }
  void copy(void *to, const char *toKind, const void *from, const char *fromKind, size_t bytes);
  void record(void *event) { object("event", event).mark = queued_; }
  void wait(void *event) { runUntil(object("event", event).mark); }
  int synchronize();
  int loadModule(void **module, const void *image);
  int findFunction(void **function, void *module, const char *symbol);
  Node nodeOf(void *function, std::array<uint32_t, 3> grid, std::array<uint32_t, 3> block,
              void **parameters) const;
  void *addNode(void *graph, Node node, std::span<void *const> after);
  void *instantiate(void *graph);
  void launch(const Node &node);
  void launchGraph(void *executable);

  size_t liveObjects() const { return objects_.size(); }
  /// The bytes of the oldest device memory, which holds the weights.
  std::vector<uint8_t> weights() { return object("device", firstMemory_).bytes; }
  int64_t count(std::string_view partOfName) const;

  fb::DeviceKind kind;
  int version;
  std::vector<Device> devices;
  /// Images that are refused, and a kernel that faults when it runs.
  std::vector<std::string> refusedImages;
  std::string faultingKernel;
  /// The call with this index in `calls`, or any with this in its name, fails with `failure`.
  size_t failingCall = SIZE_MAX;
  std::string failingName;
  int failure = Unknown;

  std::vector<std::string> calls;
  std::vector<std::string> images;
  std::vector<std::deque<Node>> graphs;
  std::vector<Node> launches;
  uint64_t bytesToDevice = 0;
  uint64_t bytesToHost = 0;
  uint64_t largestPinnedBytes = 0;

private:
  int enter(const char *name);
  void *add(const std::string &objectKind, size_t bytes);
  void remove(const std::string &objectKind, void *handle);
  Object &object(const std::string &objectKind, const void *address, size_t bytes = 1);
  void enqueue(std::function<void()> work);
  void runUntil(uint64_t mark);

  std::map<const uint8_t *, Object> objects_;
  void *firstMemory_ = nullptr;
  std::deque<std::string> symbols_;
  std::deque<std::function<void()>> queue_;
  uint64_t queued_ = 0;
  std::thread::id thread_;
  bool faulted_ = false;
};

/// Those whose headers this build has.
std::vector<fb::DeviceKind> builtVendors();

std::unique_ptr<GpuDriver> fakeCudaDriver();
std::unique_ptr<GpuDriver> fakeHipDriver();

} // namespace ingot::test
