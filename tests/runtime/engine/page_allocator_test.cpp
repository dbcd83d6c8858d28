#include "runtime/engine/page_allocator.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

namespace ingot::test {
namespace {

constexpr int32_t kPages = 6;

/// Pages of one token, whose hash is that token.
PageKey keyOf(const int32_t &token) { return {static_cast<uint64_t>(token), 0, {&token, 1}}; }

/// The allocator's contract in plain containers, beside the allocator itself.
class Ledger {
public:
  void allocate() {
    if (used().size() == kPages) {
      EXPECT_ANY_THROW(allocator_.allocate());
      return;
    }
    const bool evicts = used().size() + cached_.size() == kPages;
    const int32_t page = allocator_.allocate();
    ASSERT_TRUE(page >= 0 && page < kPages && !used().contains(page));
    if (evicts) {
      ASSERT_EQ(page, cached_.front());
      cached_.erase(cached_.begin());
      contents_.erase(page);
    }
    ASSERT_FALSE(contents_.contains(page));
    references_.push_back(page);
  }

  void release(size_t which) {
    if (which >= references_.size())
      return;
    allocator_.release(references_[which]);
    drop(which);
  }

  void publish(size_t which, int32_t token) {
    if (which >= references_.size() || contents_.contains(references_[which]))
      return;
    const int32_t page = references_[which];
    const int32_t twin = pageWith(token);
    ASSERT_EQ(allocator_.publish(page, keyOf(token)), twin == kNoPage ? page : twin);
    if (twin == kNoPage) {
      contents_[page] = token;
    } else {
      drop(which);
      take(twin);
    }
  }

  void share(int32_t token) {
    const int32_t page = allocator_.find(keyOf(token));
    ASSERT_EQ(page, pageWith(token));
    if (page == kNoPage)
      return;
    allocator_.share(page);
    take(page);
  }

  void compareCounts() const {
    ASSERT_EQ(allocator_.used(), std::ssize(used()));
    ASSERT_EQ(allocator_.cached(), std::ssize(cached_));
    ASSERT_EQ(allocator_.available(), kPages - std::ssize(used()));
  }

private:
  std::set<int32_t> used() const { return {references_.begin(), references_.end()}; }

  int32_t pageWith(int32_t token) const {
    for (const auto [page, content] : contents_)
      if (content == token)
        return page;
    return kNoPage;
  }

  void take(int32_t page) {
    std::erase(cached_, page);
    references_.push_back(page);
  }

  void drop(size_t which) {
    const int32_t page = references_[which];
    references_.erase(references_.begin() + static_cast<ptrdiff_t>(which));
    if (contents_.contains(page) && !used().contains(page))
      cached_.push_back(page);
  }

  PageAllocator allocator_{kPages, 1};
  /// A page for each of its users.
  std::vector<int32_t> references_;
  std::map<int32_t, int32_t> contents_;
  /// Oldest first.
  std::vector<int32_t> cached_;
};

TEST(PageAllocator, KeepsItsContractUnderRandomUse) {
  for (unsigned seed = 0; seed < 50 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Ledger ledger;
    for (int i = 0; i < 300 && !HasFailure(); ++i) {
      const auto token = static_cast<int32_t>(random() % 9);
      const size_t which = random() % 5;
      const size_t action = random() % 8;
      if (action < 2)
        ledger.allocate();
      else if (action < 4)
        ledger.publish(which, token);
      else if (action < 5)
        ledger.share(token);
      else
        ledger.release(which);
      ledger.compareCounts();
    }
  }
}

TEST(PageAllocator, PrefersAFreedPageToOneNeverTouched) {
  PageAllocator allocator(INT32_MAX, 1);
  allocator.allocate();
  const int32_t page = allocator.allocate();
  allocator.release(page);
  EXPECT_EQ(allocator.allocate(), page);
}

TEST(PageAllocator, AHashAloneIsNoMatch) {
  const std::vector<int32_t> tokens = {1, 2};
  const std::vector<int32_t> others = {1, 3};
  PageAllocator allocator(kPages, 2);
  const int32_t page = allocator.publish(allocator.allocate(), {7, 5, tokens});
  EXPECT_EQ(allocator.find({7, 5, others}), kNoPage);
  EXPECT_EQ(allocator.find({7, 6, tokens}), kNoPage);
  EXPECT_EQ(allocator.publish(allocator.allocate(), {7, 5, others}), kNoPage);
  EXPECT_EQ(allocator.find({7, 5, tokens}), page);
  EXPECT_EQ(allocator.used(), 2);
}

} // namespace
} // namespace ingot::test
