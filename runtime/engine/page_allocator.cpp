#include "runtime/engine/page_allocator.h"

#include "runtime/support/error.h"

#include <utility>

namespace ingot {

int32_t PageAllocator::allocate() {
  if (available() == 0)
    fail(ErrorKind::DoesNotFit,
         "all {} pages of the KV pool are in use. Run fewer or shorter sequences at once.", total_);
  if (free_.size == 0 && std::ssize(pages_) < total_) {
    tokens_.resize((pages_.size() + 1) * pageTokens_);
    pages_.emplace_back();
    enqueue(static_cast<int32_t>(pages_.size()) - 1);
  }
  const int32_t page = free_.size != 0 ? free_.newest : cached_.oldest;
  share(page);
  if (std::exchange(pages_[page].published, false))
    byHash_.erase(pages_[page].hash);
  return page;
}

int32_t PageAllocator::find(const PageKey &key) const {
  const auto found = byHash_.find(key.hash);
  if (found == byHash_.end())
    return kNoPage;
  const int32_t page = found->second;
  const auto tokens = std::span(tokens_).subspan(int64_t{page} * pageTokens_, pageTokens_);
  return pages_[page].parent == key.parent && std::ranges::equal(tokens, key.tokens) ? page
                                                                                     : kNoPage;
}

void PageAllocator::share(int32_t page) noexcept {
  if (pages_[page].users++ != 0)
    return;
  dequeue(page);
  ++used_;
}

void PageAllocator::release(int32_t page) noexcept {
  if (--pages_[page].users != 0)
    return;
  enqueue(page);
  --used_;
}

int32_t PageAllocator::publish(int32_t page, const PageKey &key) {
  if (byHash_.try_emplace(key.hash, page).second) {
    pages_[page].published = true;
    pages_[page].hash = key.hash;
    pages_[page].parent = key.parent;
    std::ranges::copy(key.tokens, tokens_.begin() + int64_t{page} * pageTokens_);
    return page;
  }
  const int32_t twin = find(key);
  if (twin != kNoPage) {
    share(twin);
    release(page);
  }
  return twin;
}

void PageAllocator::enqueue(int32_t page) noexcept {
  Queue &queue = queueOf(page);
  pages_[page].older = queue.newest;
  pages_[page].newer = kNoPage;
  (queue.newest == kNoPage ? queue.oldest : pages_[queue.newest].newer) = page;
  queue.newest = page;
  ++queue.size;
}

void PageAllocator::dequeue(int32_t page) noexcept {
  Queue &queue = queueOf(page);
  const Page &entry = pages_[page];
  (entry.older == kNoPage ? queue.oldest : pages_[entry.older].newer) = entry.newer;
  (entry.newer == kNoPage ? queue.newest : pages_[entry.newer].older) = entry.older;
  --queue.size;
}

} // namespace ingot
