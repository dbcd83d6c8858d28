#include "runtime/plan/plan.h"

#include "runtime/plan/checksum.h"
#include "runtime/plan/container.h"
#include "runtime/plan/validation.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <cstring>

namespace ingot {
namespace {

[[noreturn]] void refuseDamaged(const std::string &name, const std::string &cause) {
  refuse("{} is damaged: {}. Copy or compile it again.", name, cause);
}

void expectChecksum(const std::string &name, const std::string &part, Bytes bytes,
                    uint64_t expected) {
  if (const uint64_t found = checksum(bytes); found != expected)
    refuseDamaged(name,
                  fmt::format("the checksum of {} is {:016x}, not {:016x}", part, found, expected));
}

container::Header readHeader(const std::string &name, Bytes file) {
  container::Header header{};
  if (file.size() < sizeof header)
    refuse("{} is not a plan: it has {} bytes, and a plan's header alone has {}. Make a plan with "
           "`ingot compile`.",
           name, file.size(), sizeof header);
  std::memcpy(&header, file.data(), sizeof header);
  if (header.magic != container::kMagic)
    refuse("{} is not a plan: it does not start with {}. Make a plan with `ingot compile`.", name,
           std::string_view(container::kMagic.data(), container::kMagic.size()));
  if (header.version != container::kVersion)
    refuse("{} has format version {}, but this Ingot reads version {}. {}", name, header.version,
           container::kVersion,
           header.version > container::kVersion ? "Upgrade Ingot, or compile the plan again."
                                                : "Compile the plan again.");
  if (header.fileBytes != file.size())
    refuseDamaged(name, fmt::format("it {}: it has {} bytes, but its header says {}",
                                    file.size() < header.fileBytes ? "is cut short" : "is too long",
                                    file.size(), header.fileBytes));
  const uint64_t room = std::min(container::kMaxMetadataBytes, file.size() - sizeof header);
  if (header.metadataBytes > room)
    refuseDamaged(name, fmt::format("its header claims {} bytes of metadata, where {} is the most",
                                    header.metadataBytes, room));
  return header;
}

} // namespace

Plan Plan::open(const std::filesystem::path &path) {
  if (std::error_code absent; std::filesystem::is_directory(path, absent))
    refuse("{} is a folder, not a regular file. Make a plan of a model with `ingot compile`.",
           path.string());
  return Plan(path);
}

Plan::Plan(const std::filesystem::path &path)
    : name_(path.string()), file_(std::make_shared<MemoryMap>(MemoryMap::ofFile(path))) {
  const container::Header header = readHeader(name_, file_->bytes());
  metadataBytes_ = file_->bytes().subspan(sizeof header, header.metadataBytes);
  expectChecksum(name_, "the metadata", metadataBytes_, header.metadataXxh3);
  flatbuffers::Verifier verifier(metadataBytes_.data(), metadataBytes_.size());
  if (!fb::VerifyPlanBuffer(verifier))
    refuseDamaged(name_, "the metadata is not a well-formed FlatBuffer");
  metadata_ = fb::GetPlan(metadataBytes_.data());

  try {
    validateMetadata(*metadata_, header);
  } catch (const Error &error) {
    refuse("{} has invalid metadata: {}. Compile it again with this version of Ingot.", name_,
           error.what());
  }
  const auto &segments = list(metadata_->segments());
  for (uint32_t index = 0; index < segments.size(); ++index)
    if (segments[index]->kind() != fb::SegmentKind::Weights)
      checkSegment(index);

  // The driver is given no length, and reads PTX up to a NUL.
  for (const fb::Program *program : list(metadata_->programs()))
    if (program->target()->device() == fb::DeviceKind::Cuda &&
        segment(program->code_segment()).back() != 0)
      refuseDamaged(name_, fmt::format("the PTX in segment {} does not end with a NUL",
                                       program->code_segment()));
}

void Plan::verify() const {
  const uint8_t *checked = metadataBytes_.data() + metadataBytes_.size();
  const auto &segments = list(metadata_->segments());
  for (uint32_t index = 0; index < segments.size(); ++index) {
    const Bytes bytes = segment(index);
    const uint8_t *stray = std::find_if(checked, bytes.data(), [](uint8_t b) { return b != 0; });
    if (stray != bytes.data())
      refuseDamaged(name_, fmt::format("the padding at byte {} is {:#04x}, not zero",
                                       stray - file_->data(), *stray));
    if (segments[index]->kind() == fb::SegmentKind::Weights)
      checkSegment(index);
    checked = bytes.data() + bytes.size();
  }
}

Bytes Plan::segment(uint32_t index) const {
  const fb::Segment &entry = *metadata_->segments()->Get(index);
  return file_->bytes().subspan(entry.offset_bytes(), entry.size_bytes());
}

std::optional<Bytes> Plan::tokenizer() const {
  if (const auto index = metadata_->tokenizer_segment())
    return segment(*index);
  return std::nullopt;
}

void Plan::checkSegment(uint32_t index) const {
  const fb::Segment &entry = *metadata_->segments()->Get(index);
  expectChecksum(name_, fmt::format("segment {} ({})", index, segmentKindName(entry.kind())),
                 segment(index), entry.xxh3());
}

} // namespace ingot
