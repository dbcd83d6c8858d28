#pragma once

#include "runtime/plan/memory_map.h"
#include "runtime/plan/metadata.h"

#include <memory>
#include <optional>
#include <string>

namespace ingot {

/// A mapped plan file whose metadata has been checked: every index, offset and extent in it can be
/// used as it is. Copies share the mapping. Immutable, so thread-safe.
class Plan {
public:
  /// Refuses a damaged or unsupported file. Reads no weights and runs no code.
  static Plan open(const std::filesystem::path &path);

  /// Checks the bytes that open() does not read: the weights and the padding.
  void verify() const;

  /// The path, for messages.
  const std::string &name() const { return name_; }
  uint64_t fileBytes() const { return file_->bytes().size(); }

  Bytes metadataBytes() const { return metadataBytes_; }
  const fb::Plan &metadata() const { return *metadata_; }
  const fb::Model &model() const { return *metadata_->model(); }
  const fb::Limits &limits() const { return *metadata_->limits(); }

  /// `index` comes from the metadata.
  Bytes segment(uint32_t index) const;

  /// Gives back the memory under part of a segment, which stays readable.
  void evict(Bytes part) const { file_->evict(part); }

  /// Absent after --tokenizer none.
  std::optional<Bytes> tokenizer() const;

private:
  explicit Plan(const std::filesystem::path &path);
  void checkSegment(uint32_t index) const;

  std::string name_;
  std::shared_ptr<const MemoryMap> file_;
  Bytes metadataBytes_;
  const fb::Plan *metadata_ = nullptr;
};

} // namespace ingot
