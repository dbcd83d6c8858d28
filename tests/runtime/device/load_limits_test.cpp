#include "runtime/device/load_limits.h"
#include "tests/runtime/plan/toy_plan.h"
#include "tests/support/errors.h"

namespace ingot::test {
namespace {

using Pages = std::vector<int32_t>;

/// The toy's context is 10 pages of 4 tokens, and its step 4 pages. Its second cache gets a group
/// of its own, whose window spans 2 pages. A page takes 64 bytes in each.
class LoadLimits : public testing::Test {
protected:
  LoadLimits() {
    fb::CacheGroupT &group = addTo(toy.program().cache_groups);
    group.description = "windowed";
    group.window_tokens = 5;
    toy.program().caches[1]->group = 1;
  }

  ExecutorLimits choose(const PoolRequest &request, uint64_t room = UINT64_MAX) const {
    const Plan plan = toy.open();
    return chooseLimits(plan, *plan.metadata().programs()->Get(0), request, room);
  }

  Pages pages(const PoolRequest &request, uint64_t room = UINT64_MAX) const {
    const ExecutorLimits limits = choose(request, room);
    return {limits.groups.at(0).pages, limits.groups.at(1).pages};
  }

  uint64_t bytesWith(uint64_t pageCount) const {
    return toy.program().weights_bytes + toy.program().arena_bytes + toy.program().step_bytes +
           pageCount * 64;
  }

  uint64_t budgetWith(uint64_t pageCount) const {
    const Plan plan = toy.open();
    return bytesWith(pageCount) +
           reserveBytes(plan.metadata(), *plan.metadata().programs()->Get(0));
  }

  ToyPlan toy;
};

TEST_F(LoadLimits, AWindowedGroupHoldsOnlyItsWindowsAndAStep) {
  EXPECT_EQ(pages({}), (Pages{10, 3 + 4}));
  EXPECT_EQ(pages({.sequences = 5}), (Pages{50, 5 * 3 + 4}));
  EXPECT_EQ(pages({.maxContext = 9}), (Pages{3, 3}));
  toy.program().cache_groups[1]->window_tokens = UINT32_MAX;
  EXPECT_EQ(pages({}), (Pages{10, 10}));
}

TEST_F(LoadLimits, CachesFollowOneAnotherAtTheirOwnSizes) {
  const Plan plan = toy.open();
  const fb::Program &program = *plan.metadata().programs()->Get(0);
  const std::vector<CacheGroupLimits> groups = {{.pages = 10}, {.pages = 7}};
  EXPECT_EQ(cacheOffsets(program, groups), (std::vector<uint64_t>{0, 640}));
  EXPECT_EQ(poolBytes(program, groups), 17U * 64);
}

TEST_F(LoadLimits, APoolMayBeSizedInTokens) {
  EXPECT_EQ(pages({.sequences = 5, .tokens = 81}), (Pages{21, 19}));
  EXPECT_EQ(pages({.tokens = 8, .fitToMemory = true}), (Pages{2, 2}));
  EXPECT_THAT([&] { choose({.tokens = 0}); }, failsWith(ErrorKind::Usage, "empty"));
  EXPECT_THAT([&] { choose({.tokens = INT64_MAX}); }, failsWith(ErrorKind::DoesNotFit, "limit"));
}

TEST_F(LoadLimits, AServersPoolShrinksToItsMemoryButNotBelowOneSequence) {
  const PoolRequest server{.sequences = 5, .fitToMemory = true};
  EXPECT_EQ(pages(server), (Pages{50, 19}));
  EXPECT_EQ(pages(server, bytesWith(49)), (Pages{30, 19}));
  EXPECT_EQ(pages(server, bytesWith(25)), (Pages{12, 12}));
  EXPECT_EQ(pages(server, bytesWith(18)), (Pages{10, 8}));
  EXPECT_EQ(pages(server, 0), (Pages{10, 7}));
  EXPECT_THAT([&] { choose({.sequences = 5, .fitToMemory = true, .memoryBytes = budgetWith(16)}); },
              failsWith(ErrorKind::DoesNotFit, "KV for 36 tokens fits"));
}

TEST_F(LoadLimits, TheContextShrinksOnlyWhereItMay) {
  const ExecutorLimits limits = choose(
      {.sequences = 5, .leastContext = 1, .fitToMemory = true, .memoryBytes = budgetWith(15)});
  EXPECT_EQ(limits.maxContext, 32);
  EXPECT_EQ(limits.groups[0].pages + limits.groups[1].pages, 15);
  EXPECT_EQ(choose({.leastContext = 1}, bytesWith(17)).maxContext, 40);
  EXPECT_EQ(choose({}, bytesWith(15)).maxContext, 40);
}

} // namespace
} // namespace ingot::test
