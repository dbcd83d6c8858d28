#include "runtime/support/mapped_file.h"

#include "runtime/support/error.h"
#include "runtime/support/file_descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

namespace ingot {

MappedFile::MappedFile(const std::filesystem::path &path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && (errno == ENOENT || errno == ENOTDIR))
    refuse("{} does not exist", path.string());
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0)
    failWithErrno("open", path.string());
  if (!S_ISREG(status.st_mode))
    refuse("{} is not a regular file", path.string());
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0)
    return;
  void *address = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED)
    failWithErrno("map", path.string());
  bytes_ = {static_cast<const uint8_t *>(address), size};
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
