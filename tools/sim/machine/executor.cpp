#include "tools/sim/machine/executor.h"

#include "runtime/support/text_format.h"
#include "tools/sim/machine/matrix_unit.h"

// The fiber class above this layer unwinds a fiber that it destroys, and a fault abandons lanes in
// generated code, which cannot be unwound.
#include <boost/context/detail/fcontext.hpp>

#include <numeric>

namespace ingot::sim {

using boost::context::detail::jump_fcontext;
using boost::context::detail::make_fcontext;
using boost::context::detail::transfer_t;

/// What runs on the lanes' stacks. Nothing here may need a destructor across a switch.
struct Hooks {
  static void save(transfer_t from) { static_cast<Lane *>(from.data)->context = from.fctx; }

  static void start(transfer_t from) {
    save(from);
    Lane *lane = static_cast<Lane *>(from.data)->next;
    lane->executor->code_.entry(lane, lane->executor->arguments_.data());
    arrive(lane, Executor::kExit);
  }

  /// Leaves `save` to the caller. The switch is then a tail call, and no return follows it that
  /// the processor would mispredict.
  static transfer_t arrive(Lane *lane, uint32_t site) {
    lane->site = site;
    const Lane *next = lane->next != nullptr ? lane->next : lane->executor->finishWarpStep();
    return jump_fcontext(next->context, lane);
  }

  static void acquire(Lane *lane) { lane->visible = lane->executor->published_; }

  template <SiteKind Kind>
  static const uint8_t *access(Lane *lane, uint64_t address, uint32_t index) {
    Executor &executor = *lane->executor;
    try {
      const Site site = executor.sites_[index];
      const uint8_t *host = nullptr;
      if constexpr (Kind == SiteKind::LoadGlobal) {
        host = executor.global_.load(*lane, address, site);
      } else if constexpr (Kind == SiteKind::StoreGlobal) {
        host = executor.global_.store(*lane, address, site);
        executor.blockStored_ = true;
      } else {
        address = executor.shared_.locate(address, site);
        host = Kind == SiteKind::LoadShared ? executor.shared_.load(*lane, address, site)
                                            : executor.shared_.store(*lane, address, site);
      }
      if (executor.traffic_)
        executor.traffic_->note(*lane, index, address);
      return host;
    } catch (...) {
      executor.failure_ = std::current_exception();
    }
    lane->site = index;
    executor.failedLane_ = lane;
    jump_fcontext(executor.scheduler_.context, lane);
    return nullptr;
  }
};

std::vector<HostSymbol> Executor::hooks() {
  return {{hook::kLoadGlobal, &Hooks::access<SiteKind::LoadGlobal>},
          {hook::kStoreGlobal, &Hooks::access<SiteKind::StoreGlobal>},
          {hook::kLoadShared, &Hooks::access<SiteKind::LoadShared>},
          {hook::kStoreShared, &Hooks::access<SiteKind::StoreShared>},
          {hook::kAcquire, &Hooks::acquire},
          {hook::kArrive, &Hooks::arrive}};
}

Executor::Executor(const GpuModel &gpu, DeviceMemory &memory, LanePool &pool, const Kernel &kernel,
                   const HostKernel &code, std::span<const DeviceAddress> arguments,
                   const LaunchOptions &options)
    : gpu_(gpu), memory_(memory), pool_(pool), code_(code), sites_(code.layout->sites.data()),
      arguments_(arguments), options_(options), lanes_(pool.lanes(), kernel.blockThreads),
      random_(options.seed),
      launch_(std::make_shared<OperationRecord>(OperationRecord{
          .name = fmt::format("kernel '{}'", printable(kernel.name)), .start = ++memory.clock_})),
      global_(memory, *code.layout, *launch_, options.unordered, gpu.waveSize,
              options.mode != LaunchMode::CountOnly),
      shared_(*code.layout, gpu.waveSize, options.mode != LaunchMode::CountOnly) {
  if (options.mode != LaunchMode::Check)
    traffic_.emplace(memory, *code.layout, gpu.waveSize);
  linkLanes();
}

void Executor::linkLanes() {
  std::vector<uint32_t> threads(lanes_.size());
  std::iota(threads.begin(), threads.end(), 0);
  std::ranges::shuffle(threads, random_);
  firstLanes_.resize((lanes_.size() + gpu_.waveSize - 1) / gpu_.waveSize);
  for (const uint32_t thread : threads) {
    Lane &lane = lanes_[thread];
    lane.executor = this;
    lane.thread = thread;
    lane.skippedMatrixInstructions = 0;
    lane.next = std::exchange(firstLanes_[thread / gpu_.waveSize], &lane);
  }
  warpOrder_.resize(firstLanes_.size());
  std::iota(warpOrder_.begin(), warpOrder_.end(), 0);
}

LaunchResult Executor::run(Dim3 grid) {
  const uint64_t blocks = uint64_t{grid.x} * grid.y;
  const bool samples = options_.mode == LaunchMode::CountOnly && options_.sampleBlocks != 0;
  counters_.blocks = blocks;
  counters_.threads = blocks * lanes_.size();
  counters_.blocksRun = samples ? std::min(blocks, options_.sampleBlocks) : blocks;

  // A stride of the golden ratio visits every block once, and any prefix is spread evenly.
  auto stride = static_cast<uint64_t>(static_cast<double>(blocks) * 0.6180339887);
  while (std::gcd(stride, blocks) != 1)
    ++stride;
  if (random_() % 2 == 0)
    stride = blocks - stride;
  uint64_t block = random_() % blocks;
  try {
    for (uint64_t count = 0; count < counters_.blocksRun; ++count) {
      runBlock(block % grid.x, block / grid.x);
      block = (block + stride) % blocks;
    }
  } catch (const Fault &fault) {
    throw Fault(fault.fault(), where() + ": " + fault.what() +
                                   (failedLane_ != nullptr
                                        ? fmt::format(", in `{}`", code_.quote(failedLane_->site))
                                        : ""));
  }

  for (size_t thread = 0; thread < lanes_.size(); thread += gpu_.waveSize)
    counters_.matrixInstructions += lanes_[thread].skippedMatrixInstructions;
  if (traffic_)
    traffic_->addTo(counters_);
  launch_->end = memory_.clock_;
  return {std::move(counters_), launch_};
}

std::string Executor::where() const {
  const OperationRecord::Block &block = launch_->blocks.back();
  std::string place = fmt::format("{}, block ({}, {})", launch_->name, block.x, block.y);
  if (failedLane_ != nullptr)
    place += fmt::format(", thread {}", failedLane_->thread);
  return place;
}

void Executor::runBlock(uint32_t x, uint32_t y) {
  const uint64_t start = ++memory_.clock_;
  launch_->blocks.push_back({start, x, y});
  published_ = recordAt(start);
  blockStored_ = false;
  shared_.poison();
  for (Lane &lane : lanes_) {
    lane.context = make_fcontext(pool_.stackTop(lane.thread), LanePool::kStackBytes, Hooks::start);
    lane.blockX = x;
    lane.blockY = y;
    lane.self = recordAt(start, lane.thread);
    lane.visible = published_;
    lane.unreleased = false;
  }
  while (true) {
    std::ranges::shuffle(warpOrder_, random_);
    for (const uint32_t warp : warpOrder_)
      runWarp(warp);
    for (const Lane *lane : firstLanes_)
      checkConverged(*firstLanes_.front(), *lane);
    if (lanes_.front().site == kExit)
      break;
    passBarrier();
  }
  counters_.storingBlocks += blockStored_ ? 1 : 0;
}

void Executor::runWarp(uint32_t warp) {
  warp_ = lanes_.subspan(size_t{warp} * gpu_.waveSize);
  warp_ = warp_.first(std::min<size_t>(warp_.size(), gpu_.waveSize));
  scheduler_.next = firstLanes_[warp];
  Hooks::save(jump_fcontext(scheduler_.next->context, &scheduler_));
  if (failure_)
    std::rethrow_exception(failure_);
  if (traffic_)
    traffic_->finishWarp();
}

/// NVIDIA's barrier orders memory itself. AMD's only waits: accesses must be released by a fence
/// before it, and acquired by one after it.
void Executor::passBarrier() {
  const uint64_t now = ++memory_.clock_;
  const bool fencesItself = gpu_.vendor == Vendor::Nvidia;
  if (fencesItself || std::ranges::none_of(lanes_, &Lane::unreleased))
    published_ = recordAt(now);
  for (Lane &lane : lanes_) {
    lane.self = recordAt(now, lane.thread);
    if (fencesItself)
      lane.visible = published_;
  }
}

Lane *Executor::finishWarpStep() noexcept {
  try {
    const uint32_t site = warp_.front().site;
    for (const Lane &lane : warp_)
      if (lane.site != site) [[unlikely]]
        checkConverged(warp_.front(), lane);
    if (site == kExit || sites_[site].kind == SiteKind::Barrier)
      return &scheduler_;
    failedLane_ = &warp_.front();
    performWarpIntrinsic(sites_[site].kind);
    failedLane_ = nullptr;
    return scheduler_.next;
  } catch (...) {
    failure_ = std::current_exception();
    return &scheduler_;
  }
}

void Executor::performWarpIntrinsic(SiteKind kind) {
  if (warp_.size() != gpu_.waveSize)
    raiseFault(FaultKind::Divergence, "the warp has only {} of its {} lanes", warp_.size(),
               gpu_.waveSize);
  if (kind == SiteKind::MatrixF16 || kind == SiteKind::MatrixBf16) {
    multiplyFragments(gpu_, kind, warp_.data());
    ++counters_.matrixInstructions;
    return;
  }
  const uint32_t mask = gpu_.waveSize - 1;
  for (Lane &lane : warp_) {
    // ds_bpermute takes its lane as the address of a word.
    const uint32_t source =
        kind == SiteKind::Permute ? lane.shuffleSource / 4 : lane.thread ^ lane.shuffleSource;
    lane.shuffleResult = warp_[source & mask].shuffleValue;
  }
}

void Executor::checkConverged(const Lane &one, const Lane &other) const {
  if (one.site == other.site)
    return;
  const auto describe = [&](const Lane &lane) {
    return lane.site == kExit
               ? fmt::format("thread {} has returned", lane.thread)
               : fmt::format("thread {} waits at `{}`", lane.thread, code_.quote(lane.site));
  };
  raiseFault(FaultKind::Divergence,
             "threads diverge at a barrier or a warp intrinsic: {}, but {}{}", describe(one),
             describe(other),
             one.site != kExit && other.site != kExit ? ", another instruction" : "");
}

} // namespace ingot::sim
