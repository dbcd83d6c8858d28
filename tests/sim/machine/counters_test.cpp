#include "tests/sim/machine/rig.h"

namespace ingot::sim {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// Requests, requested bytes, distinct bytes, sectors and the minimum of sectors.
std::array<uint64_t, 5> figures(const Traffic &traffic) {
  return {traffic.requests, traffic.requestedBytes, traffic.distinctBytes, traffic.sectors,
          traffic.minimumSectors};
}

Traffic loads(const char *architecture, const char *type, int stride, int alignment) {
  Rig rig(architecture);
  const Kernel &kernel = rig.kernel(fmt::format(R"(
    %p = getelementptr [{} x i8], ptr addrspace(1) %in, i32 %tid
    %v = load {}, ptr addrspace(1) %p, align {})",
                                                stride, type, alignment),
                                    64);
  return rig.run(kernel, rig.allocate(1 << 16), 0, {3}, {.mode = LaunchMode::Count}).counters.loads;
}

TEST(Counters, CountCoalescedStridedAndBroadcastLoads) {
  EXPECT_THAT(figures(loads("sm_86", "<4 x i32>", 16, 16)), ElementsAre(6, 3072, 1024, 96, 96));
  EXPECT_THAT(figures(loads("gfx90a", "<4 x i32>", 16, 16)), ElementsAre(3, 3072, 1024, 96, 96));
  EXPECT_THAT(figures(loads("sm_86", "i32", 8, 4)), ElementsAre(6, 768, 256, 48, 24));
  EXPECT_THAT(figures(loads("sm_86", "i32", 128, 4)), ElementsAre(6, 768, 256, 192, 24));
  EXPECT_THAT(figures(loads("sm_86", "i32", 0, 4)), ElementsAre(6, 24, 4, 6, 6));
}

TEST(Counters, ALaneIsOnlyAsWideAsItsAlignment) {
  EXPECT_THAT(loads("sm_86", "<4 x i32>", 16, 16).bytesByLaneWidth, ElementsAre(Pair(16, 3072)));
  EXPECT_THAT(loads("sm_86", "<4 x i32>", 16, 4).bytesByLaneWidth, ElementsAre(Pair(4, 3072)));
}

TEST(Counters, TellAllocationsApartAndSkipIdleLanesAndBlocks) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel(R"(
      %lane.works = icmp ult i32 %tid, 40
      %block.works = icmp eq i32 %bx, %by
      %works = and i1 %lane.works, %block.works
      br i1 %works, label %then, label %end
    then:
      %v = load i32, ptr addrspace(1) %in.t
      %p = getelementptr [64 x i16], ptr addrspace(1) %out, i32 %bx, i32 %tid
      store i16 0, ptr addrspace(1) %p
      br label %end
    end:)",
                                    64);
  const DeviceAddress in = rig.allocate(512), out = rig.allocate(256);
  const Counters counters =
      rig.run(kernel, in + 4, out, {3, 2}, {.mode = LaunchMode::Count}).counters;
  EXPECT_EQ(counters.blocks, 6);
  EXPECT_EQ(counters.threads, 384);
  EXPECT_EQ(counters.storingBlocks, 2);
  EXPECT_THAT(figures(counters.byAllocation.at(in).loads), ElementsAre(4, 320, 160, 14, 10));
  EXPECT_THAT(figures(counters.byAllocation.at(out).stores), ElementsAre(4, 160, 160, 6, 6));
  EXPECT_EQ(counters.byAllocation.at(out).loads.requests, 0);
  EXPECT_EQ(figures(counters.stores), figures(counters.byAllocation.at(out).stores));
}

TEST(Counters, CountBankConflicts) {
  Rig rig("sm_86");
  const auto conflicts = [&](const char *type, int stride) {
    const Kernel &kernel = rig.kernel(fmt::format(R"(
      %p = getelementptr [{} x i8], ptr addrspace(3) @big, i32 %tid
      %v = load {}, ptr addrspace(3) %p)",
                                                  stride, type),
                                      32, "@big = addrspace(3) global [8192 x i8] undef, align 16");
    const Counters counters = rig.run(kernel, 0, 0, {}, {.mode = LaunchMode::Count}).counters;
    EXPECT_EQ(counters.sharedRequests, 1);
    return counters.bankConflicts;
  };
  EXPECT_EQ(conflicts("i32", 4), 0);
  EXPECT_EQ(conflicts("i32", 0), 0);
  EXPECT_EQ(conflicts("i16", 2), 0);
  EXPECT_EQ(conflicts("i32", 8), 1);
  EXPECT_EQ(conflicts("i32", 128), 31);
  EXPECT_EQ(conflicts("i32", 132), 0);
  EXPECT_EQ(conflicts("<4 x i32>", 16), 0);
  EXPECT_EQ(conflicts("<4 x i32>", 128), 4 * 7);
  EXPECT_EQ(conflicts("<4 x i32>", 144), 0);
}

class MatrixLoop : public testing::Test {
protected:
  Counters count(const LaunchOptions &options) {
    return rig.run(kernel, in, out, {10}, options).counters;
  }

  Rig rig{"gfx942"};
  // Each of a block's two waves multiplies five fragments of its own.
  const Kernel &kernel = rig.kernel(R"(
      br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %c = phi <4 x float> [zeroinitializer, %entry], [%d, %loop]
      %p = getelementptr [5 x [128 x i64]], ptr addrspace(1) %in, i32 %bx, i32 %i, i32 %tid
      %a = load <4 x half>, ptr addrspace(1) %p
      %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %a,
                                                        <4 x float> %c, i32 0, i32 0, i32 0)
      %next = add i32 %i, 1
      %done = icmp eq i32 %next, 5
      br i1 %done, label %end, label %loop
    end:
      %sum = extractelement <4 x float> %d, i32 0
      %bits = bitcast float %sum to i32
      %moved = call i32 @llvm.amdgcn.ds.bpermute(i32 0, i32 %bits)
      %q = getelementptr [128 x i32], ptr addrspace(1) %out.t, i32 %bx
      store i32 %moved, ptr addrspace(1) %q)",
                                    128);
  DeviceAddress in = rig.allocate(51200), out = rig.allocate(5120);
};

TEST_F(MatrixLoop, CountingOnlyGivesTheSameFigures) {
  EXPECT_EQ(count({}).matrixInstructions, 100);
  for (const LaunchMode mode : {LaunchMode::Count, LaunchMode::CountOnly}) {
    const Counters counters = count({.mode = mode});
    EXPECT_EQ(counters.matrixInstructions, 100);
    EXPECT_THAT(figures(counters.loads), ElementsAre(100, 51200, 51200, 1600, 1600));
    EXPECT_THAT(figures(counters.stores), ElementsAre(20, 5120, 5120, 160, 160));
  }
}

TEST_F(MatrixLoop, SamplingCountsSomeBlocks) {
  const Counters counters = count({.mode = LaunchMode::CountOnly, .sampleBlocks = 3});
  EXPECT_EQ(counters.blocks, 10);
  EXPECT_EQ(counters.blocksRun, 3);
  EXPECT_EQ(counters.matrixInstructions, 30);
  EXPECT_EQ(counters.loads.distinctBytes, 3 * 5120);
  EXPECT_EQ(count({.mode = LaunchMode::CountOnly, .sampleBlocks = 99}).blocksRun, 10);
  EXPECT_EQ(count({.sampleBlocks = 3}).blocksRun, 10);
}

} // namespace
} // namespace ingot::sim
