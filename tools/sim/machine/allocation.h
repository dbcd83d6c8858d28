#pragma once

#include "tools/sim/machine/access_record.h"
#include "tools/sim/machine/pages.h"

#include <algorithm>
#include <optional>

namespace ingot::sim {

/// The last writer of each byte of an allocation. A word has one record until it is written in
/// part; from then on it holds the latest of its bytes' records. Not thread-safe.
class WriteLog {
public:
  explicit WriteLog(uint64_t bytes)
      : words_((bytes + 3) / 4 * sizeof(AccessRecord), Pages::Content::Zero),
        bytes_((bytes + 3) * sizeof(AccessRecord), Pages::Content::Zero) {}

  /// Whether every word that the bytes touch was last written before `limit`.
  bool allBefore(uint64_t offset, uint64_t bytes, AccessRecord limit) const {
    for (uint64_t word = offset / 4; word * 4 < offset + bytes; ++word)
      if (words_.data<AccessRecord>()[word] >= limit)
        return false;
    return true;
  }

  AccessRecord writerOf(uint64_t offset) const {
    const AccessRecord word = words_.data<AccessRecord>()[offset / 4];
    return (word & kSplitWord) != 0 ? bytes_.data<AccessRecord>()[offset] : word;
  }

  void set(uint64_t offset, uint64_t bytes, AccessRecord writer) {
    for (const uint64_t end = offset + bytes; offset < end;) {
      AccessRecord &word = words_.data<AccessRecord>()[offset / 4];
      if (offset % 4 == 0 && end - offset >= 4) {
        word = writer;
        offset += 4;
        continue;
      }
      if ((word & kSplitWord) == 0)
        std::fill_n(bytes_.data<AccessRecord>() + offset / 4 * 4, 4, word);
      bytes_.data<AccessRecord>()[offset++] = writer;
      word = std::max(word, writer) | kSplitWord;
    }
  }

private:
  Pages words_;
  Pages bytes_;
};

struct Allocation {
  WriteLog &logForWriting() { return writes ? *writes : writes.emplace(bytes); }

  uint8_t *host = nullptr;
  uint64_t bytes = 0;
  bool readOnly = false;
  /// Absent until a kernel stores here, so that reading weights costs nothing more.
  std::optional<WriteLog> writes;
  std::optional<Pages> pages; ///< Absent for registered host memory.
};

} // namespace ingot::sim
