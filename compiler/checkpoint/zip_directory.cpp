#include "compiler/checkpoint/zip_directory.h"

#include "compiler/checkpoint/byte_reader.h"
#include "runtime/support/text_format.h"

#include <algorithm>

// The records are those of PKWARE's APPNOTE.TXT, sections 4.3 and 4.5.3.
namespace ingot {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryHeader = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kZip64End = "PK\6\6";
constexpr std::string_view kZip64Locator = "PK\6\7";
constexpr size_t kEndBytes = 22;
constexpr size_t kLocatorBytes = 20;
constexpr size_t kLongestComment = 0xffff;
constexpr uint64_t kZip64Field = 1;
constexpr uint64_t kSaturated = 0xffffffff;
constexpr uint64_t kEncrypted = 1;
constexpr uint64_t kMaxEntries = 1 << 20;

void expect(ByteReader &reader, std::string_view signature) {
  if (asText(reader.take(signature.size())) != signature)
    refuse("{} is a damaged zip archive: no header is at offset {}. Download it again.",
           reader.file(), reader.position() - signature.size());
}

/// Moves to the first record of the central directory, and returns how many there are.
uint64_t seekDirectory(ByteReader &reader) {
  const std::string_view text = asText(reader.rest());
  const size_t tail = text.size() - std::min(text.size(), kEndBytes + kLongestComment);
  const size_t found = text.substr(tail).rfind(kEnd);
  if (found == std::string_view::npos || text.size() - tail - found < kEndBytes)
    refuse("{} is cut short: it is a zip archive without its directory. Download it again.",
           reader.file());
  const size_t end = tail + found;
  const bool isZip64 =
      end >= kLocatorBytes && text.substr(end - kLocatorBytes).starts_with(kZip64Locator);
  if (isZip64) {
    reader.seek(end - kLocatorBytes + 8); // Past the signature and a disk number.
    reader.seek(reader.number(8));
    expect(reader, kZip64End);
    reader.take(28); // Its own size, versions, disk numbers, and this disk's entries.
  } else {
    reader.seek(end + 10); // Past the signature, disk numbers, and this disk's entries.
  }
  const uint64_t entries = reader.number(isZip64 ? 8 : 2);
  reader.take(isZip64 ? 8 : 4); // The directory's size.
  reader.seek(reader.number(isZip64 ? 8 : 4));
  return entries;
}

/// Holds the 64-bit values of an entry's saturated fields. Empty if there is none.
Bytes zip64Field(Bytes extra, const std::string &file) {
  for (ByteReader fields(extra, file); fields.rest().size() >= 4;) {
    const uint64_t id = fields.number(2);
    const Bytes data = fields.take(fields.number(2));
    if (id == kZip64Field)
      return data;
  }
  return {};
}

/// The local header's sizes may be zero, but only it tells how much padding aligns the data.
Bytes dataAt(ByteReader &reader, uint64_t headerOffset, uint64_t size) {
  reader.seek(headerOffset);
  expect(reader, kLocalHeader);
  reader.take(22); // Version, flags, method, time, checksum and sizes.
  const uint64_t nameBytes = reader.number(2);
  reader.take(nameBytes + reader.number(2));
  return reader.take(size);
}

} // namespace

std::map<std::string_view, Bytes> readZipDirectory(Bytes content, const std::string &file) {
  ByteReader directory(content, file);
  ByteReader archive(content, file);
  const uint64_t count = seekDirectory(directory);
  if (count > kMaxEntries)
    refuse("{} has {} entries, and Ingot reads at most {}. Save it in shards.", file, count,
           kMaxEntries);

  std::map<std::string_view, Bytes> entries;
  for (uint64_t i = 0; i < count; ++i) {
    expect(directory, kDirectoryHeader);
    directory.take(4); // Versions.
    const uint64_t flags = directory.number(2);
    const uint64_t method = directory.number(2);
    directory.take(8); // Time and checksum.
    uint64_t storedSize = directory.number(4);
    uint64_t size = directory.number(4);
    const uint64_t nameBytes = directory.number(2);
    const uint64_t extraBytes = directory.number(2);
    const uint64_t commentBytes = directory.number(2);
    directory.take(8); // Disk number and attributes.
    uint64_t offset = directory.number(4);
    const std::string_view name = asText(directory.take(nameBytes));
    ByteReader wide(zip64Field(directory.take(extraBytes), file), file);
    directory.take(commentBytes);
    for (uint64_t *field : {&size, &storedSize, &offset})
      if (*field == kSaturated)
        *field = wide.number(8);

    if (method != 0 || (flags & kEncrypted) != 0 || storedSize != size)
      refuse("{}: the entry {:.200} is compressed or encrypted, which torch.save never does. Load "
             "the file with torch and save it again.",
             file, printable(name));
    if (!entries.emplace(name, dataAt(archive, offset, size)).second)
      refuse("{} has two entries named {:.200}. Download it again.", file, printable(name));
  }
  return entries;
}

} // namespace ingot
