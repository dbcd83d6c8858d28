#include "tests/sim/machine/rig.h"
#include "tests/support/errors.h"

#include <thread>

namespace ingot::sim {
namespace {

namespace fs = std::filesystem;

TEST(GpuModels, EachRunsAKernelWithTheLargestBlock) {
  for (const GpuModel &gpu : gpuModels()) {
    Rig rig(gpu.architecture);
    EXPECT_EQ(rig.map<int32_t>(rig.kernel(kCopy, 1024), iota(1024)), iota(1024));
  }
  EXPECT_THAT([] { gpuModel("gaudi"); }, test::failsWith(ErrorKind::Usage, "sm_80 sm_86"));
}

TEST(Module, DescribesItsKernels) {
  Rig rig("gfx942");
  const Module &module = rig.load(rig.source("store i32 0, ptr addrspace(3) @tile", 256, kTile));
  EXPECT_EQ(module.architecture(), "gfx942");
  EXPECT_EQ(module.findKernel("other"), nullptr);
  EXPECT_THAT(module.kernels(),
              testing::ElementsAre(testing::FieldsAre("k", 2, 256, 4096, &module)));
}

TEST(Module, RefusesAnotherArchitectureExceptOlderPtx) {
  const auto load = [](const char *code, const char *device) {
    return [=] {
      const std::string text = Rig(code).source("", 64);
      Rig(device).load(text);
    };
  };
  load("sm_86", "sm_100")();
  for (const auto &[code, device] : {std::pair{"sm_100", "sm_86"}, std::pair{"gfx90a", "gfx942"},
                                     std::pair{"sm_86", "gfx90a"}, std::pair{"gfx90a", "sm_86"}})
    EXPECT_THAT(load(code, device), faults(FaultKind::WrongArchitecture,
                                           fmt::format("'{}' .* the device is {}", code, device)));
}

TEST(Module, RefusesByNameWhatItDoesNotImplement) {
  const std::vector<std::array<const char *, 3>> cases = {
      {"sm_86", "%x = call i32 @llvm.nvvm.read.ptx.sreg.laneid()", "implement llvm.nvvm.*laneid"},
      {"sm_86", "call void @llvm.amdgcn.s.barrier()", "implement llvm.amdgcn.s.barrier"},
      {"sm_86", "%x = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 3, i32 0, i32 1, i32 31)",
       "this form of llvm.nvvm.shfl"},
      {"gfx1100",
       "%d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> undef, <4 x half> undef,"
       " <4 x float> undef, i32 0, i32 0, i32 0)",
       "gfx1100 does not implement llvm.amdgcn.mfma"},
      {"sm_86", "call void @llvm.memset.p1.i32(ptr addrspace(1) %out, i8 0, i32 4, i1 0)",
       "memset"},
      {"sm_86", "%x = call float @expf(float 1.0)", "implement expf"},
      {"sm_86", R"(call void asm "exit;", ""())", "inline assembly"},
      {"sm_86", "%x = alloca i32", "implement alloca"},
      {"sm_86", "%x = atomicrmw add ptr addrspace(1) %out, i32 1 monotonic", "implement atomicrmw"},
      {"sm_86", "%x = addrspacecast ptr addrspace(1) %out to ptr", "implement addrspacecast"},
      {"sm_86", "%x = ptrtoint ptr addrspace(1) %out to i32", "narrow integers"},
      {"sm_86", "%x = load <8 x i32>, ptr addrspace(1) %in", "16 bytes"},
      {"sm_86", "nonsense", "k.ll: line 10"},
      {"sm_86", "%x = add i32 %x, 1", "not valid"}};
  for (const auto &[architecture, body, message] : cases) {
    Rig rig(architecture);
    EXPECT_THAT([&] { rig.kernel(body, 64, "declare float @expf(float)"); },
                faults(FaultKind::InvalidImage, message));
  }
}

TEST(Launch, StaysWithinTheGpusLimitsAndTheKernelsDeclaration) {
  Rig nvidia("sm_86"), amd("gfx90a");
  const auto launch = [](Rig &rig, const Kernel &kernel, Dim3 grid, Dim3 block,
                         size_t arguments = 2) {
    return [&, grid, block, arguments] {
      rig.machine.checkLaunch(kernel, grid, block, std::vector<DeviceAddress>(arguments));
    };
  };
  const auto invalid = [](const char *text) { return faults(FaultKind::InvalidLaunch, text); };
  const Kernel &kernel = nvidia.kernel("", 256);
  launch(nvidia, kernel, {1 << 24, 65535}, {256})();
  EXPECT_THAT(launch(amd, amd.kernel("", 256), {1 << 24}, {256}), invalid("16777215"));
  EXPECT_THAT(launch(nvidia, kernel, {1, 65536}, {256}), invalid("a grid of"));
  EXPECT_THAT(launch(nvidia, kernel, {0}, {256}), invalid("a grid of"));
  EXPECT_THAT(launch(nvidia, kernel, {}, {128}), invalid("declared for blocks of .256"));
  EXPECT_THAT(launch(nvidia, kernel, {}, {256, 2}), invalid("declared for blocks"));
  EXPECT_THAT(launch(nvidia, kernel, {}, {256}, 3), invalid("2 parameters"));
  EXPECT_THAT(launch(nvidia, nvidia.kernel("", 2048), {}, {2048}), invalid("exceeds the 1024"));

  const char *use = "store i8 0, ptr addrspace(3) @big";
  const char *big = "@big = addrspace(3) global [49153 x i8] undef";
  launch(amd, amd.kernel(use, 64, big), {}, {64})();
  EXPECT_THAT(launch(nvidia, nvidia.kernel(use, 64, big), {}, {64}), invalid("allows 49152"));
}

TEST(Launch, RunsEveryBlockOfAnyGridOnce) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel(R"(
    %p = getelementptr [12 x i32], ptr addrspace(1) %out, i32 %by, i32 %bx
    %old = load i32, ptr addrspace(1) %p
    %new = add i32 %old, 1
    store i32 %new, ptr addrspace(1) %p)",
                                    1);
  for (uint32_t width = 1; width <= 12; ++width)
    for (uint32_t height = 1; height <= 4; ++height) {
      const DeviceAddress out = rig.upload(std::vector<int32_t>(48));
      rig.run(kernel, 0, out, {width, height}, {.seed = width * 4 + height});
      const std::vector<int32_t> visits = rig.download(out, 48);
      for (uint32_t i = 0; i < 48; ++i)
        ASSERT_EQ(visits[i], i % 12 < width && i / 12 < height ? 1 : 0);
    }
}

TEST(Launch, MayComeFromAnotherThread) {
  Rig rig("sm_86");
  const Kernel &kernel = rig.kernel(rig.barrier() + kCopy, 64);
  rig.map<int32_t>(kernel, iota(64));
  std::thread([&] { EXPECT_EQ(rig.map<int32_t>(kernel, iota(64)), iota(64)); }).join();
}

class ObjectCache : public testing::Test {
protected:
  void runCopy(const std::string &before = "") {
    EXPECT_EQ(rig.map<int32_t>(rig.kernel(before + kCopy, 32), iota(32)), iota(32));
  }
  std::vector<fs::path> objects() const {
    return {fs::directory_iterator(rig.folder.path() / "ingot/sim"), {}};
  }

  Rig rig{"sm_86"};
};

TEST_F(ObjectCache, IsKeyedByContent) {
  runCopy();
  const fs::path object = objects().at(0);
  const fs::file_time_type past = fs::last_write_time(object) - std::chrono::hours(1);
  fs::last_write_time(object, past);
  runCopy();
  EXPECT_EQ(objects().size(), 1);
  EXPECT_TRUE(fs::last_write_time(object) == past);
  runCopy(rig.barrier());
  EXPECT_EQ(objects().size(), 2);
}

TEST_F(ObjectCache, ReplacesADamagedObject) {
  runCopy();
  const fs::path object = objects().at(0);
  const uintmax_t bytes = fs::file_size(object);
  fs::resize_file(object, bytes / 2);
  runCopy();
  EXPECT_EQ(fs::file_size(object), bytes);
}

TEST_F(ObjectCache, NeedNotBeWritable) {
  rig.folder.write("ingot", "a file in the folder's place");
  runCopy();
}

} // namespace
} // namespace ingot::sim
