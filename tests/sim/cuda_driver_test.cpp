// What is CUDA's own: which images load, and cuGetProcAddress.

#include "tests/sim/cuda_client.h"

#include <dlfcn.h>
#include <elf.h>

#include <bit>

namespace ingot::test {
namespace {

/// As ptxas 12 writes it: the toolkit is the ELF version, and the architecture the low byte.
std::string cubin12(uint32_t capability, uint32_t toolkit) {
  return withIr(elfImage(ET_EXEC, EM_CUDA, 7, toolkit, capability << 16 | 0x500 | capability),
                incrementIr(fmt::format("sm_{}", capability)));
}

/// As ptxas 13.0 writes it for sm_86: the toolkit is in a note, and a segment's header comes last.
std::string cubin13() {
  std::string image = elfImage(ET_EXEC, EM_CUDA, 8, 1, 0x6005604) +
                      "Cuda compilation tools, release 13.0, V13.0.88";
  auto &header = *reinterpret_cast<Elf64_Ehdr *>(image.data());
  header.e_phoff = image.size();
  header.e_phnum = 1;
  return withIr(image + std::string(sizeof(Elf64_Phdr), '\0'), incrementIr("sm_86"));
}

CUresult loadAndUnload(const std::string &image) {
  CUmodule module = nullptr;
  const CUresult status = cuModuleLoadDataEx(&module, image.data(), 0, nullptr, nullptr);
  return status == CUDA_SUCCESS ? cuModuleUnload(module) : status;
}

TEST(CudaImages, PtxRunsOnNewerDevicesAndACubinWithinItsMajorVersion) {
  expectClean("--gpu cuda:sm_89", [] {
    const CudaClient gpu;
    EXPECT_EQ(loadAndUnload(ptxImage("7.8", "sm_90")), CUDA_ERROR_INVALID_PTX);
    EXPECT_EQ(loadAndUnload(ptxImage("8.0", "sm_86a")), CUDA_ERROR_INVALID_PTX);
    EXPECT_EQ(loadAndUnload(cubin12(75, 124)), CUDA_ERROR_NO_BINARY_FOR_GPU);
    EXPECT_EQ(loadAndUnload(cubin12(90, 124)), CUDA_ERROR_NO_BINARY_FOR_GPU);
    EXPECT_EQ(loadAndUnload("not an image"), CUDA_ERROR_INVALID_IMAGE);
    EXPECT_EQ(loadAndUnload(cubin12(80, 124)), CUDA_SUCCESS);
    EXPECT_EQ(loadAndUnload(cubin13()), CUDA_SUCCESS);
    EXPECT_EQ(loadAndUnload(ptxImage("7.0", "sm_80")), CUDA_SUCCESS);
  });
}

TEST(CudaImages, AnOldDriverRefusesWhatNewerToolkitsWrite) {
  expectClean(std::string(kCuda) + " --driver-version 12.0", [] {
    const CudaClient gpu;
    int version = 0;
    cuDriverGetVersion(&version);
    EXPECT_EQ(version, 12000);
    EXPECT_EQ(loadAndUnload(cubin13()), CUDA_ERROR_INVALID_IMAGE);
    EXPECT_EQ(loadAndUnload(cubin12(86, 124)), CUDA_ERROR_INVALID_IMAGE);
    EXPECT_EQ(loadAndUnload(ptxImage("8.1")), CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    EXPECT_EQ(loadAndUnload(cubin12(86, 120)), CUDA_SUCCESS);
    EXPECT_EQ(loadAndUnload(ptxImage("8.0")), CUDA_SUCCESS);
  });
}

TEST(CudaImages, ARefusalIsAFindingUnlessTheClientFallsBack) {
  expectFinding(
      kCuda, "at exit: .*the cubin is for sm_89, but the device is sm_86", [](bool wrong) {
        const CudaClient gpu;
        char log[64] = {};
        CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        void *values[] = {log, std::bit_cast<void *>(sizeof log)};
        CUmodule module = nullptr;
        EXPECT_EQ(cuModuleLoadDataEx(&module, cubin12(89, 124).data(), 2, options, values),
                  CUDA_ERROR_NO_BINARY_FOR_GPU);
        EXPECT_THAT(log, testing::HasSubstr("sm_89"));
        if (!wrong)
          loadAndUnload(ptxImage());
      });
}

TEST(CudaImages, NeedTheirIr) {
  expectFinding(kCuda, "cuModuleLoadDataEx: .* has no IR at .*--save-temps", [](bool wrong) {
    const CudaClient gpu;
    EXPECT_EQ(loadAndUnload((wrong ? "// Edited.\n" : "") + ptxImage()),
              failsIf(wrong, CUDA_ERROR_INVALID_IMAGE));
  });
}

TEST(CudaImages, AMissingKernelIsAnOrdinaryError) {
  expectClean(kCuda, [] {
    const CudaClient gpu;
    CUfunction function = nullptr;
    EXPECT_EQ(cuModuleGetFunction(&function, gpu.module, "absent"), CUDA_ERROR_NOT_FOUND);
  });
}

TEST(CudaEntryPoints, AreTheVariantsOfTheVersionAskedFor) {
  expectClean(std::string(kCuda) + " --driver-version 12.4", [] {
    CUdriverProcAddressQueryResult result{};
    const auto find = [&](const char *name, int version) {
      void *address = &result;
      EXPECT_EQ(cuGetProcAddress(name, &address, version, 0, &result), CUDA_SUCCESS);
      return address;
    };
    EXPECT_EQ(find("cuMemAlloc", 12000), ::dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));
    void *newer = find("cuGraphAddKernelNode", 12040);
    EXPECT_EQ(newer, ::dlsym(RTLD_DEFAULT, "cuGraphAddKernelNode_v2"));
    EXPECT_THAT(find("cuGraphAddKernelNode", 11080),
                testing::AllOf(testing::NotNull(), testing::Ne(newer)));
    EXPECT_EQ(result, CU_GET_PROC_ADDRESS_SUCCESS);
    EXPECT_EQ(find("cuGraphUpload", 11000), nullptr);
    EXPECT_EQ(result, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
    EXPECT_EQ(find("cuMemAlloc_v2", 12000), nullptr);
    EXPECT_EQ(result, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    EXPECT_EQ(cuGetProcAddress("cuInit", &newer, 12050, 0, nullptr), CUDA_ERROR_INVALID_VALUE);
  });
}

TEST(CudaEntryPoints, FindNoDeviceOutsideTheSimulator) {
  EXPECT_EQ(cuInit(0), CUDA_ERROR_NO_DEVICE);
  const char *name = nullptr;
  EXPECT_EQ(cuGetErrorName(CUDA_ERROR_NO_DEVICE, &name), CUDA_SUCCESS);
  EXPECT_STREQ(name, "CUDA_ERROR_NO_DEVICE");
}

} // namespace
} // namespace ingot::test
