#include "tests/sim/simulation.h"

#include <elf.h>
#include <sys/wait.h>
#include <xxhash.h>

#include <cstring>
#include <sstream>

namespace ingot::test {
namespace {

constexpr const char *kVariantVariable = "INGOT_TEST_VARIANT";
constexpr const char *kTempsVariable = "INGOT_TEST_TEMPS";
constexpr const char *kClientPassed = "client passed";

void expectNoFinding(const SimRun &run) {
  EXPECT_EQ(run.status, 0) << run.output;
  EXPECT_THAT(run.output, testing::HasSubstr(kClientPassed));
  EXPECT_THAT(run.output, testing::Not(testing::HasSubstr("ingot-sim:")));
}

} // namespace

SimRun runSimulator(const std::string &arguments) {
  static const ScratchFolder cache;
  const ScratchFolder temps;
  const std::string command = fmt::format(
      "XDG_CACHE_HOME='{0}' {1}='{2}' '{3}' --temps '{2}' {4} >'{2}/output' 2>&1",
      cache.path().string(), kTempsVariable, temps.path().string(), INGOT_SIM_PROGRAM, arguments);
  const int status = std::system(command.c_str()); // NOLINT(bugprone-command-processor): our text.
  std::ostringstream output;
  output << std::ifstream(temps.path() / "output").rdbuf();
  return {WEXITSTATUS(status), output.str()};
}

SimRun simulate(const std::string &options, int variant, const std::function<void(int)> &client) {
  if (const char *given = std::getenv(kVariantVariable)) {
    client(std::stoi(given));
    const bool failed = testing::Test::HasFailure();
    std::puts(failed ? "client failed" : kClientPassed);
    std::exit(failed ? 1 : 0);
  }
  const testing::TestInfo &test = *testing::UnitTest::GetInstance()->current_test_info();
  return runSimulator(fmt::format("{} -- env {}={} '{}' --gtest_brief=1 --gtest_filter={}.{}",
                                  options, kVariantVariable, variant,
                                  std::filesystem::read_symlink("/proc/self/exe").string(),
                                  test.test_suite_name(), test.name()));
}

void expectClean(const std::string &options, const std::function<void()> &client) {
  expectNoFinding(simulate(options, 0, [&](int) { client(); }));
}

void expectFinding(const std::string &options, const std::string &finding,
                   const std::function<void(bool)> &client) {
  const auto twin = [&](int variant) { client(variant != 0); };
  expectNoFinding(simulate(options, 0, twin));

  const SimRun wrong = simulate(options, 1, twin);
  EXPECT_EQ(wrong.status, kFindingStatus) << wrong.output;
  EXPECT_THAT(wrong.output, testing::HasSubstr(kClientPassed));
  EXPECT_THAT(wrong.output, testing::ContainsRegex("ingot-sim: " + finding));
  EXPECT_EQ(wrong.output.find("ingot-sim:"), wrong.output.rfind("ingot-sim:")) << wrong.output;
}

std::string withIr(std::string image, const std::string &ir) {
  const std::filesystem::path folder =
      std::filesystem::path(std::getenv(kTempsVariable)) / "images";
  std::filesystem::create_directories(folder);
  std::ofstream(folder / fmt::format("{:016x}.ll", XXH3_64bits(image.data(), image.size()))) << ir;
  return image;
}

std::string incrementIr(const std::string &architecture) {
  const bool cuda = architecture.starts_with("sm_");
  return fmt::format(
      R"(target triple = "{0}"
declare i32 @{2}()
define {1} void @increment(ptr addrspace(1) %out, ptr addrspace(1) %in) "target-cpu"="{3}" {4} {{
  %thread = call i32 @{2}()
  %from = getelementptr float, ptr addrspace(1) %in, i32 %thread
  %to = getelementptr float, ptr addrspace(1) %out, i32 %thread
  %value = load float, ptr addrspace(1) %from, align 4
  %sum = fadd float %value, 1.0
  store float %sum, ptr addrspace(1) %to, align 4
  ret void
}}
)",
      cuda ? "nvptx64-nvidia-cuda" : "amdgcn-amd-amdhsa", cuda ? "ptx_kernel" : "amdgpu_kernel",
      cuda ? "llvm.nvvm.read.ptx.sreg.tid.x" : "llvm.amdgcn.workitem.id.x", architecture,
      cuda ? R"("nvvm.reqntid"="64")" : R"("amdgpu-flat-work-group-size"="64,64")");
}

std::string elfImage(uint16_t type, uint16_t machine, uint8_t abiVersion, uint32_t version,
                     uint32_t flags) {
  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_ABIVERSION] = abiVersion;
  header.e_type = type;
  header.e_machine = machine;
  header.e_version = version;
  header.e_flags = flags;
  return {reinterpret_cast<const char *>(&header), sizeof header};
}

} // namespace ingot::test
