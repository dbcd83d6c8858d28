#include "tests/sim/machine/rig.h"

namespace ingot::sim {
namespace {

using testing::Each;
using testing::ElementsAre;

TEST(DeviceMemory, AllocatesMoreThanTheHostHasAndPoisonsIt) {
  Rig rig("gfx942");
  const uint64_t bytes = uint64_t{150} << 30;
  const DeviceAddress address = rig.allocate(bytes);
  rig.machine.memory().fill(address + bytes - 4, 1, 2);
  EXPECT_THAT(rig.download<uint16_t>(address + bytes - 6, 3), ElementsAre(kPoison, 0x101, kPoison));
  EXPECT_THAT(rig.download<uint16_t>(address + (8 << 20) - 4, 4), Each(kPoison));
  EXPECT_THAT([&] { rig.allocate(bytes); }, faults(FaultKind::OutOfMemory, "42.0 GiB free"));
  rig.machine.memory().free(address);
  EXPECT_EQ(rig.machine.memory().freeBytes(), rig.machine.gpu().memoryBytes);
  EXPECT_THAT(rig.machine.memory().allocations(), testing::IsEmpty());
}

TEST(DeviceMemory, ChecksCopiesAndFrees) {
  Rig rig("sm_86");
  DeviceMemory &memory = rig.machine.memory();
  const DeviceAddress address = rig.allocate(100);
  EXPECT_EQ(memory.allocationAt(address + 99)->address, address);
  EXPECT_FALSE(memory.allocationAt(address + 100));
  EXPECT_THAT([&] { rig.download(address + 4, 25); },
              faults(FaultKind::OutOfBounds, "offset 4 of the allocation of 100 bytes"));
  EXPECT_THAT([&] { memory.checkBounds(address + 1, UINT64_MAX); },
              faults(FaultKind::OutOfBounds, "offset 1 "));
  EXPECT_THAT([&] { memory.free(address + 4); }, faults(FaultKind::OutOfBounds, "cannot free"));
  memory.free(address);
  EXPECT_NE(rig.allocate(100), address);
  EXPECT_THAT([&] { memory.fill(address, 0, 1); }, faults(FaultKind::OutOfBounds, "freed"));
}

TEST(DeviceMemory, KernelsReachRegisteredHostMemory) {
  Rig rig("sm_87");
  std::vector<int32_t> input = iota(32), output(32);
  const DeviceAddress in = rig.machine.memory().registerHost(input.data(), 128, true);
  const DeviceAddress out = rig.machine.memory().registerHost(output.data(), 128, false);
  const Kernel &copy = rig.kernel(kCopy, 32);
  rig.run(copy, in, out);
  EXPECT_EQ(output, input);
  EXPECT_THAT([&] { rig.run(copy, out, in); }, faults(FaultKind::OutOfBounds, "read-only"));
}

TEST(GlobalAccess, FaultsOneWordBeyondEitherEnd) {
  Rig rig("sm_86");
  const Kernel &copy = rig.kernel(kCopy, 64);
  const DeviceAddress in = rig.upload(iota(64)), out = rig.allocate(256);
  EXPECT_THAT([&] { rig.run(copy, in + 4, out); },
              faults(FaultKind::OutOfBounds,
                     "kernel 'k', block \\(0, 0\\), thread 63: the load of 4 bytes at 0x.* offset "
                     "256 of the allocation of 256 bytes .*`%v = load i32"));
  EXPECT_THAT([&] { rig.run(copy, in, rig.allocate(255)); },
              faults(FaultKind::OutOfBounds, "thread 63: the store"));
  const Kernel &before = rig.kernel(R"(
    %p = getelementptr inbounds i32, ptr addrspace(1) %in.t, i32 -1
    %unused = load i32, ptr addrspace(1) %p)",
                                    64);
  EXPECT_THAT([&] { rig.run(before, in, out); },
              faults(FaultKind::OutOfBounds, "thread 0: .*offset -4 "));
  rig.run(copy, in, out);
  EXPECT_EQ(rig.download(out, 64), iota(64));
}

TEST(GlobalAccess, FaultsBelowTheStatedAlignment) {
  Rig rig("gfx90a");
  const Kernel &wide = rig.kernel("%v = load <4 x i32>, ptr addrspace(1) %in, align 16", 64);
  const DeviceAddress in = rig.allocate(64);
  rig.run(wide, in + 16, 0);
  EXPECT_THAT([&] { rig.run(wide, in + 8, 0); },
              faults(FaultKind::Misaligned, "not aligned to 16 bytes"));
}

TEST(GlobalAccess, RefusesHostAndNullPointers) {
  Rig rig("sm_86");
  const Kernel &copy = rig.kernel(kCopy, 32);
  const std::vector<int32_t> host = iota(32);
  EXPECT_THAT([&] { rig.run(copy, rig.upload(host), reinterpret_cast<uintptr_t>(host.data())); },
              faults(FaultKind::HostPointer, "argument 1 is 0x.*, a host pointer"));
  EXPECT_THAT([&] { rig.run(copy, rig.upload(host), 0); }, faults(FaultKind::HostPointer, "null"));
}

TEST(ConstantTables, AreReadAndBounded) {
  for (const int space : {1, 4}) {
    Rig rig("gfx1100");
    const Kernel &kernel = rig.kernel(
        fmt::format(R"(
          %i = load i32, ptr addrspace(1) %in.t
          %p = getelementptr float, ptr addrspace({0}) @table, i32 %i
          %v = load float, ptr addrspace({0}) %p
          store float %v, ptr addrspace(1) %out.t)",
                    space),
        2,
        fmt::format("@table = addrspace({}) constant [2 x float] [float 1.5, float -3.0]", space));
    EXPECT_THAT(rig.map<float>(kernel, std::vector{1, 0}), ElementsAre(-3, 1.5));
    EXPECT_THAT([&] { rig.map<float>(kernel, std::vector{0, 2}); },
                faults(FaultKind::OutOfBounds, "offset 8 of a constant of 8 bytes"));
  }
}

TEST(SharedAccess, IsBoundedByEachVariableAndAligned) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel(R"(
    %offset = load i32, ptr addrspace(1) %in
    %p = getelementptr i8, ptr addrspace(3) @first, i32 %offset
    store i64 0, ptr addrspace(3) %p, align 8
    store i8 0, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @second, i32 63))",
                                    1, R"(
    @first = internal addrspace(3) global [64 x i8] undef, align 8
    @second = internal addrspace(3) global [64 x i8] undef, align 8)");
  EXPECT_EQ(kernel.sharedBytes, 128);
  const auto storeAt = [&](int32_t offset) {
    return [&, offset] { rig.run(kernel, rig.upload(std::vector{offset}), 0); };
  };
  storeAt(56)();
  EXPECT_THAT(storeAt(64), faults(FaultKind::OutOfBounds, "offset 64 of shared @first"));
  EXPECT_THAT(storeAt(-8), faults(FaultKind::OutOfBounds, "offset -8 of shared @first"));
  EXPECT_THAT(storeAt(4), faults(FaultKind::Misaligned, "offset 4 of shared @first"));
}

TEST(Poison, IsCaughtInAResultAfterArithmeticAndConversions) {
  Rig rig("sm_86");
  for (const std::string type : {"half", "bfloat"}) {
    for (const std::string &read :
         {fmt::format("%n = load {}, ptr addrspace(1) %in.t", type),
          "%w = load float, ptr addrspace(1) %in.t\n%n = fptrunc float %w to " + type}) {
      const Kernel &kernel = rig.kernel(read + fmt::format(R"(
        %x = fpext {} %n to float
        %e = call float @llvm.nvvm.ex2.approx.ftz.f32(float %x)
        %m = fneg float %e
        %y = call float @llvm.fma.f32(float %m, float 3.0, float 1.0)
        store float %y, ptr addrspace(1) %out.t)",
                                                           type),
                                        4);
      const DeviceAddress in = rig.allocate(16), out = rig.allocate(16);
      rig.machine.memory().fill(in, 0, 12);
      rig.run(kernel, in, out);
      EXPECT_THAT(rig.download<float>(out, 3), Each(-2));
      EXPECT_THAT([&] { rig.download(out, 4); }, faults(FaultKind::UnwrittenMemory, "byte 12 "));
    }
  }
}

TEST(Poison, MayBeDiscardedOrCopiedAsPaddingAndOtherNansPass) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel(R"(
    %x = load float, ptr addrspace(1) %in.t
    %written = icmp eq i32 %tid, 0
    %kept = select i1 %written, float %x, float 1.0
    %y = fdiv float %kept, %kept
    store float %y, ptr addrspace(1) %out.t)",
                                    2);
  const DeviceAddress in = rig.allocate(8), out = rig.allocate(12);
  rig.machine.memory().fill(in, 0, 4);
  rig.run(kernel, in, out);
  EXPECT_THAT(rig.download<float>(out, 3), ElementsAre(testing::IsNan(), 1, testing::IsNan()));
}

TEST(Poison, IsAWildIndex) {
  Rig rig("gfx942");
  const Kernel &kernel = rig.kernel(R"(
    %i = load i32, ptr addrspace(1) %in
    %p = getelementptr [4096 x i8], ptr addrspace(1) %out, i32 %i
    %v = load i32, ptr addrspace(1) %p)",
                                    64);
  EXPECT_THAT([&] { rig.run(kernel, rig.allocate(4), rig.allocate(1 << 30)); },
              faults(FaultKind::OutOfBounds, "an index is wild"));
}

TEST(Poison, RefillsSharedMemoryForEachBlock) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel(R"(
    %left = load i16, ptr addrspace(3) @tile
    store i16 1, ptr addrspace(3) @tile
    %p = getelementptr i16, ptr addrspace(1) %out, i32 %bx
    store i16 %left, ptr addrspace(1) %p)",
                                    1, kTile);
  const DeviceAddress out = rig.upload(std::vector<uint16_t>(3));
  rig.run(kernel, 0, out, {3});
  for (const uint64_t offset : {0, 2, 4})
    EXPECT_THAT(rig.download<uint16_t>(out + offset, 1), ElementsAre(kPoison));
}

} // namespace
} // namespace ingot::sim
