#include "runtime/device/cpu/cpu_executor.h"
#include "runtime/device/cpu/program_choice.h"
#include "tests/runtime/device/allocation_count.h"
#include "tests/runtime/device/toy_steps.h"
#include "tests/runtime/plan/toy_plan.h"
#include "tests/support/errors.h"

#include <rapidcheck/gtest.h>

namespace ingot::test {
namespace {

using namespace toy;
using testing::ElementsAreArray;

class CpuExecutorTest : public testing::Test {
protected:
  CpuExecutorTest() { toy.code = contentOf(TOY_KERNELS_0); }

  std::unique_ptr<Executor> load(const CpuOptions &options = {}) const {
    return makeCpuExecutor(toy.open(), options);
  }

  /// Runs `kTokens`, and returns the last one's logits.
  static std::span<const float> runTokens(Executor &executor, int32_t logitRows = 1) {
    const std::array<PageTable, 1> tables = {PageTable{3, 1}};
    const StepSequence sequence{kTokens, 0, tables, logitRows};
    executor.run({&sequence, 1});
    return executor.logits(logitRows - 1);
  }

  static constexpr std::array kTokens = {3, 1, 4, 1, 5};
  ToyPlan toy;
};

RC_GTEST_FIXTURE_PROP(CpuExecutorTest, AnyMixOfSequencesGivesTheReferenceLogits, ()) {
  const int32_t sequences = pick(1, kMaxBatch);
  const auto executor = load({.pool = {.sequences = sequences},
                              .threads = pick(1, 5),
                              .split = static_cast<AttentionSplit>(pick(0, 2))});
  checkRandomSteps(*executor, sequences, /*rounds=*/20);
}

TEST_F(CpuExecutorTest, ScratchIsWarmAfterTheFirstColumnOfEachBlock) {
  toy.program().kernels[3]->name = "warmth";
  const auto executor = load({.threads = 1});
  std::vector<float> expected(kVocabSize, 1);
  expected[0] = 0;
  for (const int32_t rows : {1, 1, 5}) {
    runTokens(*executor, rows);
    for (int32_t row = 0; row < rows; ++row)
      EXPECT_THAT(executor->logits(row), ElementsAreArray(expected));
  }
}

TEST_F(CpuExecutorTest, AStepAllocatesNothing) {
  const int64_t atStart = allocations;
  const auto executor = load({.threads = 2});
  const std::array<PageTable, 1> tables = {PageTable{0, 1, 2, 3}};
  const std::array step = {StepSequence{kTokens, 0, tables, 2},
                           StepSequence{std::span(kTokens).first(1), 12, tables, 1}};
  const int64_t loaded = allocations;
  executor->run(Step(step).first(1));
  executor->run(Step(step).last(1));
  EXPECT_EQ(allocations.load(), loaded);
  EXPECT_GT(loaded, atStart);
}

TEST_F(CpuExecutorTest, ATimedStepGivesTheSameLogitsAndSkipsWhatHasNoRows) {
  const auto executor = load({.threads = 2});
  const std::array<PageTable, 1> tables = {PageTable{3, 1}};
  const StepSequence sequence{kTokens, 0, tables, 1};
  std::vector<uint32_t> ran;
  for (const StepTimes::Dispatch &dispatch : executor->runTimed({&sequence, 1}).dispatches)
    ran.push_back(dispatch.index);
  EXPECT_THAT(ran, testing::ElementsAre(0, 1, 3));
  EXPECT_THAT(executor->logits(0), ElementsAreArray(expectedLogits(kTokens, 4)));
}

TEST_F(CpuExecutorTest, HasOnlyTheRowsOfTheLastStep) {
  const auto executor = load();
  runTokens(*executor);
  EXPECT_THAT([&] { executor->logits(1); }, failsWith(ErrorKind::Usage, "the last step made 1"));
}

TEST_F(CpuExecutorTest, EachPlanRunsItsOwnCode) {
  // The second library cannot be unloaded, so the loader remembers its path after it is closed.
  const auto first = load();
  toy.code = contentOf(TOY_KERNELS_1000);
  auto second = load();
  EXPECT_THAT(runTokens(*second), ElementsAreArray(expectedLogits(kTokens, 4, 1000)));
  EXPECT_THAT(runTokens(*first), ElementsAreArray(expectedLogits(kTokens, 4)));
  second.reset();
  toy.code = contentOf(TOY_KERNELS_0);
  EXPECT_THAT(runTokens(*load()), ElementsAreArray(expectedLogits(kTokens, 4)));
}

TEST_F(CpuExecutorTest, FillsSyntheticWeights) {
  toy.program().weights_segment = {};
  fb::FillT &fill = addTo(toy.program().weights[0]->synthetic);
  fill.kind = fb::FillKind::F32;
  fill.size_bytes = 4;
  fill.center = embedding(2);
  EXPECT_THAT(runTokens(*load()), ElementsAreArray(expectedLogits(std::vector(5, 2), 4)));
}

TEST_F(CpuExecutorTest, RefusesCodeThatDoesNotMatch) {
  toy.program().kernels[1]->name = "absent";
  EXPECT_THAT([&] { load(); }, isRefused("has no kernel named absent"));
  toy.code = "text";
  EXPECT_THAT([&] { load(); }, isRefused("toy.plan cannot be loaded"));
}

TEST_F(CpuExecutorTest, SizesThePoolWithinThePlanAndTheBudget) {
  EXPECT_EQ(load({.pool = {.maxContext = 9, .sequences = 2}})->limits().groups.at(0).pages, 6);
  EXPECT_THAT([&] { load({.pool = {.maxContext = 41}}); }, isRefused("was compiled for 40"));
  EXPECT_THAT([&] { load({.pool = {.sequences = INT32_MAX}}); },
              failsWith(ErrorKind::DoesNotFit, "limit"));
  EXPECT_THAT([&] { load({.threads = 0}); }, failsWith(ErrorKind::Usage, "thread count is 0"));

  // Three pages of 64 bytes in each of two caches, and the reserve.
  const uint64_t needed = toy.program().weights_bytes + toy.program().arena_bytes +
                          toy.program().step_bytes + 384 + (uint64_t{64} << 20) +
                          uint64_t{256} * toy::kVocabSize;
  EXPECT_NO_THROW(load({.pool = {.maxContext = 9, .memoryBytes = needed}}));
  EXPECT_THAT([&] { load({.pool = {.maxContext = 9, .memoryBytes = needed - 1}}); },
              failsWith(ErrorKind::DoesNotFit, "KV for 8 tokens fits"));

  // The plan's own budget holds until another is given.
  toy.program().memory_budget_bytes = needed;
  EXPECT_THAT([&] { load(); }, failsWith(ErrorKind::DoesNotFit, "its budget is"));
  EXPECT_EQ(load({.pool = {.leastContext = 1}})->limits().maxContext, 12);
  EXPECT_NO_THROW(load({.pool = {.memoryBytes = 2 * needed}}));
}

TEST_F(CpuExecutorTest, ChecksFreeMemoryWithinTheCgroupBeforeItAllocates) {
  const std::filesystem::path root = toy.folder.path();
  std::filesystem::create_directories(root / "proc/self");
  std::filesystem::create_directories(root / "sys/fs/cgroup/box");
  toy.folder.write("proc/meminfo", "MemAvailable: 8000000 kB\n");
  toy.folder.write("proc/self/cgroup", "0::/box\n");
  const uint64_t unmapped = toy.program().arena_bytes + toy.program().step_bytes + 384;
  const CpuOptions options{.pool = {.maxContext = 9}, .systemRoot = root};
  toy.folder.write("sys/fs/cgroup/box/memory.max", std::to_string(unmapped));
  EXPECT_NO_THROW(load(options));
  toy.folder.write("sys/fs/cgroup/box/memory.max", std::to_string(unmapped - 1));
  EXPECT_THAT([&] { load(options); }, failsWith(ErrorKind::DoesNotFit, "cgroup's limit"));
}

class ProgramChoice : public testing::Test {
protected:
  ProgramChoice() {
    toy.program().target->architecture = "aarch64";
    add("v4", {"sse4.2", "avx2", "fma", "avx512f"});
    add("v2", {"sse4.2"});
    add("v3", {"sse4.2", "avx2", "fma"});
  }

  fb::ProgramT &add(const std::string &name, const std::vector<std::string> &features) {
    fb::ProgramT &program = addTo(toy.metadata.programs) = toy.program();
    program.target->name = name;
    program.target->architecture = "x86_64";
    program.target->features = features;
    return program;
  }

  std::string choose(const HostCpu &host) const {
    return chooseCpuProgram(toy.open(), host).target()->name()->str();
  }

  ToyPlan toy;
};

TEST_F(ProgramChoice, TakesTheSupportedProgramWithTheMostFeatures) {
  EXPECT_EQ(choose({"x86_64", {"sse4.2", "avx2"}}), "v2");
  EXPECT_EQ(choose({"x86_64", {"sse4.2", "avx2", "fma", "bmi"}}), "v3");
  EXPECT_EQ(choose({"x86_64", {"sse4.2", "avx2", "fma", "avx512f"}}), "v4");
  EXPECT_EQ(choose({"aarch64", {"neon"}}), "baseline");
}

TEST_F(ProgramChoice, NamesWhatStandsInTheWayOfEach) {
  add("future", {"avx4096"});
  add("old", {}).kernel_abi = 0;
  for (const char *part : {"baseline is aarch64 code, but this CPU is x86_64",
                           "v3 needs sse4.2, fma, which this CPU lacks",
                           "future needs the feature avx4096, which this Ingot does not know",
                           "old uses calling convention 0", "--target host"})
    EXPECT_THAT([&] { choose({"x86_64", {"avx2", "avx4096"}}); }, isRefused(part));
}

} // namespace
} // namespace ingot::test
