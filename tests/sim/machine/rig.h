#pragma once

#include "tests/support/scratch_folder.h"
#include "tools/sim/machine/machine.h"

#include <gmock/gmock.h>

#include <list>
#include <numeric>

namespace ingot::sim {

inline auto faults(FaultKind kind, const std::string &pattern) {
  return testing::Throws<Fault>(
      testing::AllOf(testing::Property(&Fault::fault, kind),
                     testing::Property(&Fault::what, testing::ContainsRegex(pattern))));
}

inline std::vector<int32_t> iota(size_t count) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// A machine with an empty object cache, and kernels made from the text of their bodies.
class Rig {
public:
  explicit Rig(std::string_view architecture) : machine(gpuModel(architecture)) {
    ::setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
  }

  bool isAmd() const { return machine.gpu().vendor == Vendor::Amd; }

  /// With the fences that the GPU needs.
  std::string barrier() const {
    return isAmd() ? R"(
      fence syncscope("workgroup") release
      call void @llvm.amdgcn.s.barrier()
      fence syncscope("workgroup") acquire
    )"
                   : "\ncall void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";
  }

  /// The body of @k(%in, %out) may use %tid, %bx, %by, and %in.t and %out.t: the thread's word.
  std::string source(const std::string &body, uint32_t threads,
                     const std::string &globals = "") const {
    return fmt::format(
        R"(target triple = "{0}"
      {1}
      define {2} void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) "target-cpu"="{3}" {4} {{
      entry:
        %tid = call i32 @llvm.{5}.x()
        %bx = call i32 @llvm.{6}.x()
        %by = call i32 @llvm.{6}.y()
        %in.t = getelementptr i32, ptr addrspace(1) %in, i32 %tid
        %out.t = getelementptr i32, ptr addrspace(1) %out, i32 %tid
        {7}
        ret void
      }})",
        isAmd() ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda", globals,
        isAmd() ? "amdgpu_kernel" : "ptx_kernel", machine.gpu().architecture,
        isAmd() ? fmt::format(R"("amdgpu-flat-work-group-size"="{0},{0}")", threads)
                : fmt::format(R"("nvvm.reqntid"="{}")", threads),
        isAmd() ? "amdgcn.workitem.id" : "nvvm.read.ptx.sreg.tid",
        isAmd() ? "amdgcn.workgroup.id" : "nvvm.read.ptx.sreg.ctaid", body);
  }

  const Module &load(const std::string &text) {
    return modules_.emplace_back(folder.write("k.ll", text), machine.gpu());
  }

  const Kernel &kernel(const std::string &body, uint32_t threads, const std::string &globals = "") {
    return *load(source(body, threads, globals)).findKernel("k");
  }

  DeviceAddress allocate(uint64_t bytes) { return machine.memory().allocate(bytes); }

  template <typename T>
  DeviceAddress upload(const std::vector<T> &values) {
    const DeviceAddress address = allocate(values.size() * sizeof(T));
    machine.memory().copyIn(address, values.data(), values.size() * sizeof(T));
    return address;
  }

  template <typename T = int32_t>
  std::vector<T> download(DeviceAddress address, size_t count) {
    std::vector<T> values(count);
    machine.memory().copyOut(values.data(), address, count * sizeof(T));
    return values;
  }

  LaunchResult run(const Kernel &kernel, DeviceAddress in, DeviceAddress out, Dim3 grid = {},
                   const LaunchOptions &options = {}) {
    return machine.launch(kernel, grid, {kernel.blockThreads}, std::array{in, out}, options);
  }

  /// One block, with a word of input and of output for each thread.
  template <typename Out, typename In>
  std::vector<Out> map(const Kernel &kernel, const std::vector<In> &input, uint64_t seed = 0) {
    const DeviceAddress out = allocate(input.size() * sizeof(Out));
    run(kernel, upload(input), out, {}, {.seed = seed});
    return download<Out>(out, input.size());
  }

  test::ScratchFolder folder;
  Machine machine;

private:
  std::list<Module> modules_;
};

/// Copies each thread's word.
constexpr const char *kCopy = R"(
  %v = load i32, ptr addrspace(1) %in.t
  store i32 %v, ptr addrspace(1) %out.t
)";

constexpr const char *kTile = "@tile = internal addrspace(3) global [1024 x i32] poison, align 16";

} // namespace ingot::sim
