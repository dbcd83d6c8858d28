#include "tests/sim/machine/rig.h"

#include <set>

namespace ingot::sim {
namespace {

constexpr uint64_t kSeeds = 8;

/// Each thread hands its word to thread ^ distance through `base`, and may then overwrite it.
const Kernel &handOver(Rig &rig, const std::string &between, int distance = 64,
                       const std::string &beforeOverwrite = "", bool shared = true) {
  std::string body = fmt::format(R"(
    %v = load i32, ptr addrspace(1) %in.t
    %other = xor i32 %tid, {1}
    %mine = getelementptr i32, ptr addrspace({2}) {3}, i32 %tid
    %theirs = getelementptr i32, ptr addrspace({2}) {3}, i32 %other
    store i32 %v, ptr addrspace({2}) %mine
    {0}
    %w = load i32, ptr addrspace({2}) %theirs
    store i32 %w, ptr addrspace(1) %out.t
  )",
                                 between, distance, shared ? 3 : 1, shared ? "@tile" : "%in");
  if (!beforeOverwrite.empty())
    body += beforeOverwrite + "\nstore i32 0, ptr addrspace(3) %mine";
  return rig.kernel(body, 128, kTile);
}

void expectExchanged(Rig &rig, const Kernel &kernel) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const std::vector<int32_t> result = rig.map<int32_t>(kernel, iota(128), seed);
    for (int thread = 0; thread < 128; ++thread)
      ASSERT_EQ(result[thread], thread ^ 64);
  }
}

void expectFault(Rig &rig, const Kernel &kernel, FaultKind kind, const std::string &pattern) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed)
    EXPECT_THAT([&] { rig.map<int32_t>(kernel, iota(128), seed); }, faults(kind, pattern));
}

class OnEachKindOfGpu : public testing::TestWithParam<const char *> {
protected:
  Rig rig{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, OnEachKindOfGpu, testing::Values("sm_86", "gfx90a", "gfx1100"));

TEST_P(OnEachKindOfGpu, SharedMemoryNeedsABarrierBetweenWriteAndRead) {
  expectExchanged(rig, handOver(rig, rig.barrier()));
  for (const int distance : {64, 1})
    expectFault(rig, handOver(rig, "", distance), FaultKind::Race,
                "offset [0-9]+ of shared @tile races with a .* by thread [0-9]+: no barrier");
}

TEST_P(OnEachKindOfGpu, SharedMemoryNeedsABarrierBetweenReadAndOverwrite) {
  expectExchanged(rig, handOver(rig, rig.barrier(), 64, rig.barrier()));
  expectFault(rig, handOver(rig, rig.barrier(), 64, "; nothing"), FaultKind::Race,
              "shared @tile races with .* no barrier");
}

TEST_P(OnEachKindOfGpu, GlobalMemoryNeedsABarrierWithinABlock) {
  expectExchanged(rig, handOver(rig, rig.barrier(), 64, "", false));
  expectFault(rig, handOver(rig, "", 64, "", false), FaultKind::Race,
              "the load at 0x.* races with a write by thread [0-9]+: no barrier");
}

TEST_P(OnEachKindOfGpu, EveryThreadMustReachTheSameBarrier) {
  const auto branch = [&](const char *condition, const std::string &otherwise) -> const Kernel & {
    return rig.kernel(fmt::format(R"(
        %c = icmp ult i32 {}
        br i1 %c, label %then, label %else
      then: {} ret void
      else: {})",
                                  condition, rig.barrier(), otherwise),
                      128);
  };
  rig.run(branch("%bx, 1", ""), 0, 0, {3});
  expectFault(rig, branch("%tid, 5", ""), FaultKind::Divergence, "thread 5 has returned");
  expectFault(rig, branch("%tid, 64", ""), FaultKind::Divergence, "waits at .*barrier.*returned");
  expectFault(rig, branch("%tid, 64", rig.barrier()), FaultKind::Divergence, "another instruction");
}

TEST(Fences, AmdsBarrierNeedsBothOfTheWorkgroupsScope) {
  Rig rig("gfx90a");
  const std::string barrier = "call void @llvm.amdgcn.s.barrier()\n";
  const std::string release = "fence syncscope(\"workgroup\") release\n";
  const std::string acquire = "fence syncscope(\"workgroup\") acquire\n";
  const std::vector<std::string> wrong = {
      barrier, release + barrier, barrier + acquire, acquire + barrier + release,
      "fence syncscope(\"wavefront\") release\n" + barrier + acquire};
  for (const std::string &between : wrong) {
    for (const bool shared : {true, false})
      expectFault(rig, handOver(rig, between, 64, "", shared), FaultKind::Race, "release fence");
    expectFault(rig, handOver(rig, rig.barrier(), 64, between), FaultKind::Race, "release fence");
  }
  expectExchanged(rig, handOver(rig, "fence syncscope(\"agent\") acq_rel\n" + barrier + acquire));
}

TEST(Divergence, AWarpIntrinsicNeedsEveryLaneOfItsWarp) {
  Rig rig("sm_86");
  const auto shuffleBelow = [&](int limit, uint32_t threads) -> const Kernel & {
    return rig.kernel(fmt::format(R"(
        %c = icmp ult i32 %tid, {}
        br i1 %c, label %then, label %end
      then:
        %x = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 0, i32 1, i32 31)
        br label %end
      end:)",
                                  limit),
                      threads);
  };
  rig.run(shuffleBelow(32, 128), 0, 0);
  expectFault(rig, shuffleBelow(40, 128), FaultKind::Divergence,
              "thread 32 waits at `%x = .*shfl.*thread 40 has returned");
  expectFault(rig, shuffleBelow(40, 40), FaultKind::Divergence, "only 8 of its 32 lanes");
}

TEST(SharedMemory, AnOverwriteRacesWithAReaderEvenIfTheWriterReadLast) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel(R"(
      %v = load i32, ptr addrspace(3) @tile
      %x = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 0, i32 1, i32 31)
      %c = icmp eq i32 %tid, 7
      br i1 %c, label %then, label %end
    then:
      %again = load i32, ptr addrspace(3) @tile
      store i32 1, ptr addrspace(3) @tile
      br label %end
    end:)",
                                    32, kTile);
  expectFault(rig, kernel, FaultKind::Race, "thread 7: the store .* races with a read");
}

TEST(Stores, OfNeighbouringBytesDoNotRace) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel(R"(
    %base = mul i32 %tid, 3
    %index = add i32 %base, %bx
    %byte = trunc i32 %index to i8
    %s = getelementptr i8, ptr addrspace(3) @tile, i32 %tid
    store i8 %byte, ptr addrspace(3) %s
    %back = load i8, ptr addrspace(3) %s
    %g = getelementptr i8, ptr addrspace(1) %out, i32 %index
    store i8 %back, ptr addrspace(1) %g)",
                                    64, kTile);
  const DeviceAddress out = rig.allocate(193);
  rig.run(kernel, 0, out, {3});
  const std::vector<int32_t> expected = iota(192);
  EXPECT_THAT(rig.download<uint8_t>(out, 192), testing::ElementsAreArray(expected));
  EXPECT_THAT(
      [&] { rig.run(kernel, 0, out, {4}); },
      faults(FaultKind::Race, "races with a write by thread [0-9]+ of block \\([03], 0\\)"));
}

TEST(Stores, ToOnePlaceMustBeOfOneValueAndOneWarp) {
  Rig rig("sm_86");
  for (const std::string place : {"addrspace(1) %out", "addrspace(3) @tile"}) {
    rig.run(rig.kernel("store i32 1, ptr " + place, 32, kTile), 0, rig.allocate(4));
    expectFault(rig, rig.kernel("store i32 1, ptr " + place, 64, kTile), FaultKind::Race, "write");
    expectFault(rig, rig.kernel("store i32 %tid, ptr " + place, 32, kTile), FaultKind::Race,
                "write");
  }
}

TEST(Blocks, MayNotReadWhatAnotherWrote) {
  Rig rig("gfx942");
  const Kernel &kernel = rig.kernel(R"(
    %mine = getelementptr i32, ptr addrspace(1) %out, i32 %by
    store i32 1, ptr addrspace(1) %mine
    %other = xor i32 %by, 1
    %theirs = getelementptr i32, ptr addrspace(1) %in, i32 %other)" +
                                        rig.barrier() + "%v = load i32, ptr addrspace(1) %theirs",
                                    1);
  const DeviceAddress first = rig.allocate(8), second = rig.allocate(8);
  rig.run(kernel, first, second, {1, 2});
  rig.run(kernel, second, first, {1, 2});
  EXPECT_THAT([&] { rig.run(kernel, first, first, {1, 2}); },
              faults(FaultKind::Race, "the load .* block \\(0, [01]\\) of kernel 'k'"));
}

TEST(Seeds, VaryWhichBlockWarpAndLaneRunsFirst) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel("%v = load i32, ptr addrspace(1) %in", 64);
  std::set<int> blocks, warps, lanes;
  for (uint64_t seed = 0; seed < 32; ++seed) {
    try {
      rig.run(kernel, 0, 0, {4}, {.seed = seed});
    } catch (const Fault &fault) {
      const std::string message = fault.what();
      blocks.insert(std::stoi(message.substr(message.find('(') + 1)));
      const int thread = std::stoi(message.substr(message.find("thread") + 6));
      warps.insert(thread / 32);
      lanes.insert(thread % 32);
    }
  }
  EXPECT_EQ(blocks.size(), 4);
  EXPECT_EQ(warps.size(), 2);
  EXPECT_GT(lanes.size(), 8);
}

class UnorderedOperations : public testing::Test {
protected:
  Rig rig{"sm_90"};
  DeviceMemory &memory = rig.machine.memory();
  const Kernel &copy = rig.kernel(kCopy, 32);
  std::vector<int32_t> host = iota(32);
  DeviceAddress a = rig.upload(host), b = rig.allocate(256), c = rig.allocate(128);
};

TEST_F(UnorderedOperations, ALaunchMayNotTouchWhatAnotherWrote) {
  const std::array first = {rig.run(copy, a, b).operation};
  rig.run(copy, a, b + 128, {}, {.unordered = first});
  rig.run(copy, b + 128, c, {}, {.unordered = first});
  rig.run(copy, b, c);
  EXPECT_THAT([&] { rig.run(copy, b, c, {}, {.unordered = first}); },
              faults(FaultKind::Race, "the load .* of kernel 'k': no dependency"));
  EXPECT_THAT([&] { rig.run(copy, a, b, {}, {.unordered = first}); },
              faults(FaultKind::Race, "the store .* no dependency"));
}

TEST_F(UnorderedOperations, CopiesRaceWithLaunchesAndEachOther) {
  const std::array upload = {memory.copyIn(b, host.data(), 128)};
  EXPECT_THAT([&] { rig.run(copy, b, c, {}, {.unordered = upload}); },
              faults(FaultKind::Race, "a write by a copy to the device"));
  EXPECT_THAT([&] { memory.fill(b + 127, 0, 2, upload); }, faults(FaultKind::Race, "the fill"));
  memory.fill(b + 128, 0, 128, upload);

  const std::array launch = {rig.run(copy, b + 128, c, {}, {.unordered = upload}).operation};
  memory.copyOut(host.data(), b, 128, launch);
  EXPECT_THAT([&] { memory.copyOut(host.data(), c, 128, launch); },
              faults(FaultKind::Race, "the copy to the host .* kernel 'k'"));
}

} // namespace
} // namespace ingot::sim
