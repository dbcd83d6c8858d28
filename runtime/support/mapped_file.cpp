#include "runtime/support/mapped_file.h"

#include "runtime/support/error.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

namespace ingot {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
RegularFile::RegularFile(const std::filesystem::path &path)
    : descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!descriptor && (errno == ENOENT || errno == ENOTDIR))
    refuse("{} does not exist", path.string());
  struct stat status{};
  if (!descriptor || ::fstat(descriptor.get(), &status) != 0)
    failWithErrno("open", path.string());
  if (!S_ISREG(status.st_mode))
    refuse("{} is not a regular file", path.string());
  sizeBytes = status.st_size;
}

MappedFile::MappedFile(const std::filesystem::path &path) {
  const RegularFile file(path);
  if (file.sizeBytes == 0)
    return;
  void *address = ::mmap(nullptr, file.sizeBytes, PROT_READ, MAP_PRIVATE, file.descriptor.get(), 0);
  if (address == MAP_FAILED)
    failWithErrno("map", path.string());
  bytes_ = {static_cast<const uint8_t *>(address), file.sizeBytes};
}

MappedFile::MappedFile(MappedFile &&other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

MappedFile &MappedFile::operator=(MappedFile &&other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty())
    ::munmap(const_cast<uint8_t *>(bytes_.data()), bytes_.size());
}

} // namespace ingot
