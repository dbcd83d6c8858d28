#include "tools/sim/cuda/cuda_image.h"

#include "tools/sim/driver/elf_image.h"
#include "tools/sim/driver/status.h"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

namespace ingot::sim {
namespace {

/// Each version of PTX, and the first driver that reads it. Drivers before 12.0 are not simulated.
constexpr auto kPtxVersions = std::to_array<std::pair<int, int>>({{8000, 12000},
                                                                  {8010, 12010},
                                                                  {8020, 12020},
                                                                  {8030, 12030},
                                                                  {8040, 12040},
                                                                  {8050, 12050},
                                                                  {8060, 12070},
                                                                  {8070, 12080},
                                                                  {8080, 12090},
                                                                  {9000, 13000}});

/// From CUDA 13.0, and for Blackwell, a cubin's header has this layout.
constexpr int kSecondCubinAbi = 8;

template <typename... Args>
[[noreturn]] void reject(CUresult status, fmt::format_string<Args...> format, Args &&...args) {
  throw DriverError(static_cast<Status>(status), fmt::format(format, std::forward<Args>(args)...));
}

std::string versionText(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

/// What follows the first `marker` and any blanks. Empty if there is none.
std::string_view after(std::string_view text, std::string_view marker) {
  const size_t at = text.find(marker);
  const size_t start = at == text.npos ? at : text.find_first_not_of(" \t", at + marker.size());
  return text.substr(std::min(start, text.size()));
}

/// Removes a leading number from the text. 0 if there is none.
int takeNumber(std::string_view &text) {
  uint16_t number = 0;
  const char *start = text.data();
  text.remove_prefix(std::from_chars(start, start + text.size(), number).ptr - start);
  return number;
}

/// Reads "12.4" as 12040.
int readVersion(std::string_view text) {
  const int major = takeNumber(text);
  text = after(text, ".");
  return major * 1000 + takeNumber(text) * 10;
}

std::string_view acceptCubin(const ElfImage &elf, const GpuModel &gpu, int driverVersion) {
  const Elf64_Ehdr &header = elf.header;
  if (header.e_machine != EM_CUDA)
    reject(CUDA_ERROR_INVALID_IMAGE, "the ELF file is not a cubin");
  const bool secondAbi = header.e_ident[EI_ABIVERSION] >= kSecondCubinAbi;
  const int toolkit =
      secondAbi ? readVersion(after(elf.bytes, "Cuda compilation tools, release"))
                : static_cast<int>(header.e_version / 10 * 1000 + header.e_version % 10 * 10);
  if (toolkit > driverVersion)
    reject(CUDA_ERROR_INVALID_IMAGE, "the cubin is from CUDA {}, but the driver is {}",
           versionText(toolkit), versionText(driverVersion));
  const uint32_t capability = (secondAbi ? header.e_flags >> 8 : header.e_flags) & 0xff;
  if (capability / 10 != gpu.computeMajor || capability % 10 > gpu.computeMinor)
    reject(CUDA_ERROR_NO_BINARY_FOR_GPU, "the cubin is for sm_{}, but the device is {}", capability,
           gpu.architecture);
  return elf.bytes;
}

std::string_view acceptPtx(std::string_view ptx, const GpuModel &gpu, int driverVersion) {
  const int version = readVersion(after(ptx, ".version"));
  std::string_view target = after(after(ptx, ".target"), "sm_");
  const auto capability = static_cast<uint32_t>(takeNumber(target));
  if (version == 0 || capability == 0)
    reject(CUDA_ERROR_INVALID_IMAGE, "it is neither a cubin nor PTX");

  const auto first =
      std::ranges::lower_bound(kPtxVersions, version, {}, &std::pair<int, int>::first);
  // Past the table, PTX 9.N came with CUDA 13.N.
  const int needed = first != kPtxVersions.end() ? first->second : version + 4000;
  if (needed > driverVersion)
    reject(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "PTX {} needs CUDA {}, but the driver is {}",
           versionText(version), versionText(needed), versionText(driverVersion));

  const uint32_t own = gpu.computeMajor * 10 + gpu.computeMinor;
  const bool exactOnly = target.starts_with('a');
  if (capability > own || (exactOnly && capability != own))
    reject(CUDA_ERROR_INVALID_PTX, "the PTX is for sm_{}{}, but the device is {}", capability,
           exactOnly ? "a" : "", gpu.architecture);
  return ptx;
}

} // namespace

std::string_view acceptCudaImage(const void *image, const GpuModel &gpu, int driverVersion) {
  if (const auto elf = readElf(image))
    return acceptCubin(*elf, gpu, driverVersion);
  const auto *text = static_cast<const char *>(image);
  return acceptPtx({text, std::strlen(text) + 1}, gpu, driverVersion);
}

} // namespace ingot::sim
