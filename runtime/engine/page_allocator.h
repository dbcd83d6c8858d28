#pragma once

#include "runtime/device/executor.h"

#include <unordered_map>

namespace ingot {

/// What a full page holds.
struct PageKey {
  /// Of `parent` and `tokens`, and so of the whole sequence up to the page's end.
  uint64_t hash;
  /// The hash of the page before.
  uint64_t parent;
  std::span<const int32_t> tokens;
};

/// The pages of one cache group. Each is used, by any number of sequences; or cached, which is
/// published but unused; or free. Every operation takes constant time. Not thread-safe.
class PageAllocator {
public:
  PageAllocator(int32_t pages, int32_t pageTokens) : total_(pages), pageTokens_(pageTokens) {}

  int32_t total() const { return total_; }
  int32_t used() const { return used_; }
  int32_t cached() const { return cached_.size; }
  int32_t available() const { return total_ - used_; }

  /// A page to write to: one that was freed, whose memory is committed already; else a new one;
  /// else the one that has been cached longest. Fails if none is available.
  int32_t allocate();

  /// The published page with that content, or kNoPage.
  int32_t find(const PageKey &key) const;

  /// Adds a user to a page that find() gave.
  void share(int32_t page) noexcept;

  void release(int32_t page) noexcept;

  /// Lets find() give a page that its one user has filled. Returns the page to use from now on,
  /// which is another, in exchange, if that has the same content. Returns kNoPage, and changes
  /// nothing, if different content has the same hash.
  int32_t publish(int32_t page, const PageKey &key);

private:
  struct Page {
    int32_t users = 0;
    bool published = false;
    uint64_t hash = 0;
    uint64_t parent = 0;
    /// Its neighbours in its queue, while it has no users.
    int32_t older = kNoPage;
    int32_t newer = kNoPage;
  };

  struct Queue {
    int32_t oldest = kNoPage;
    int32_t newest = kNoPage;
    int32_t size = 0;
  };

  Queue &queueOf(int32_t page) { return pages_[page].published ? cached_ : free_; }
  void enqueue(int32_t page) noexcept;
  void dequeue(int32_t page) noexcept;

  int32_t total_;
  int32_t pageTokens_;
  int32_t used_ = 0;
  /// Only those that have ever been handed out, so that a vast pool costs nothing until it is used.
  std::vector<Page> pages_;
  /// `pageTokens_` for each of those.
  std::vector<int32_t> tokens_;
  std::unordered_map<uint64_t, int32_t> byHash_;
  Queue free_;
  Queue cached_;
};

} // namespace ingot
