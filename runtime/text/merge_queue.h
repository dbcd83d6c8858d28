#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <vector>

namespace ingot::text {

/// A priority queue of merges: the lowest rank first, and of equal ranks the leftmost.
///
/// Merging sweeps from left to right, so the candidates of one rank arrive in order. They are
/// chained into a run, and only the head of each run is in the heap. A word that repeats one letter
/// has a few runs however long it is, and so takes linear time. Not thread-safe.
class MergeQueue {
public:
  struct Candidate {
    uint32_t rank;
    int32_t symbol;
    auto operator<=>(const Candidate &) const = default;
  };

  bool empty() const { return heads_.empty(); }

  /// The most runs that the heap has held.
  size_t peakRuns() const { return peakRuns_; }

  void push(Candidate candidate) {
    const auto index = static_cast<uint32_t>(nodes_.size());
    uint32_t &latest = latest_[candidate.rank % latest_.size()];
    if (latest < index && nodes_[latest].accepts(candidate))
      nodes_[latest].next = index;
    else
      pushHead({candidate, index});
    nodes_.push_back({candidate, kOpen});
    latest = index;
  }

  /// The queue must not be empty.
  Candidate pop() {
    std::ranges::pop_heap(heads_, std::greater());
    const Head head = heads_.back();
    heads_.pop_back();
    if (const uint32_t next = nodes_[head.node].next; next != kOpen)
      pushHead({nodes_[next].candidate, next});
    nodes_[head.node].next = kTaken;
    if (heads_.empty())
      nodes_.clear();
    return head.candidate;
  }

private:
  static constexpr uint32_t kOpen = ~0U;
  static constexpr uint32_t kTaken = ~1U;

  struct Node {
    Candidate candidate;
    /// In its run; or kOpen at the end of one, or kTaken once it has left the queue.
    uint32_t next;

    bool accepts(Candidate later) const {
      return next == kOpen && candidate.rank == later.rank && candidate.symbol <= later.symbol;
    }
  };

  struct Head {
    Candidate candidate;
    uint32_t node;
    auto operator<=>(const Head &) const = default;
  };

  void pushHead(Head head) {
    heads_.push_back(head);
    std::ranges::push_heap(heads_, std::greater());
    peakRuns_ = std::max(peakRuns_, heads_.size());
  }

  std::vector<Node> nodes_;
  std::vector<Head> heads_;
  /// Where to look for a rank's open run. A wrong guess only starts another run.
  std::array<uint32_t, 2048> latest_{};
  size_t peakRuns_ = 0;
};

} // namespace ingot::text
