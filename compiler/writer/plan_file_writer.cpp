#include "compiler/writer/plan_file_writer.h"

#include "compiler/writer/atomic_file.h"
#include "runtime/plan/checksum.h"
#include "runtime/plan/container.h"
#include "runtime/plan/memory_map.h"
#include "runtime/plan/metadata.h"
#include "runtime/support/error.h"

#include <algorithm>
#include <stdexcept>

namespace ingot {
namespace {

/// Appends to a file in large aligned blocks. The page cache then holds the file in huge pages,
/// which the first run after compiling maps as they are.
class BlockWriter {
public:
  explicit BlockWriter(AtomicFile &file) : file_(file), block_(2 * kHugePageBytes) {}

  void append(Bytes bytes) {
    fill(bytes.size(), [&](uint8_t *to, size_t count) {
      std::copy_n(bytes.data(), count, to);
      bytes = bytes.subspan(count);
    });
  }

  void padTo(uint64_t offset) {
    fill(offset - flushed_ - used_, [](uint8_t *to, size_t count) { std::fill_n(to, count, 0); });
  }

  void flush() {
    file_.write(flushed_, {block_.data(), used_});
    flushed_ += std::exchange(used_, 0);
  }

private:
  template <typename Source>
  void fill(uint64_t remaining, Source source) {
    while (remaining != 0) {
      const size_t count = std::min(remaining, block_.size() - used_);
      source(block_.data() + used_, count);
      used_ += count;
      remaining -= count;
      if (used_ == block_.size())
        flush();
    }
  }

  AtomicFile &file_;
  std::vector<uint8_t> block_;
  size_t used_ = 0;
  uint64_t flushed_ = 0;
};

flatbuffers::DetachedBuffer serialize(const fb::PlanT &plan) {
  flatbuffers::FlatBufferBuilder builder;
  // With zeros stored too, the size is known before the offsets and checksums are.
  builder.ForceDefaults(true);
  builder.Finish(fb::Plan::Pack(builder, &plan));
  if (builder.GetSize() > container::kMaxMetadataBytes)
    refuse("the plan's metadata would take {} bytes, and the format allows {}", builder.GetSize(),
           container::kMaxMetadataBytes);
  return builder.Release();
}

/// Makes the segment list, all but its checksums, and returns the file's size.
uint64_t layOut(fb::PlanT &plan, std::span<const SegmentSource> sources) {
  plan.segments.clear();
  for (const SegmentSource &source : sources) {
    auto &segment = *plan.segments.emplace_back(std::make_unique<fb::SegmentT>());
    segment.kind = source.kind;
    segment.size_bytes = source.sizeBytes;
  }
  uint64_t end = sizeof(container::Header) + serialize(plan).size();
  for (const auto &segment : plan.segments) {
    segment->offset_bytes = end + -end % container::kSegmentAlignment;
    end = segment->offset_bytes + segment->size_bytes;
  }
  return end;
}

/// Returns the segment's checksum.
uint64_t stream(const SegmentSource &source, BlockWriter &writer) {
  RunningChecksum sum;
  uint64_t produced = 0;
  source.produce([&](Bytes bytes) {
    sum.add(bytes);
    writer.append(bytes);
    produced += bytes.size();
  });
  if (produced != source.sizeBytes)
    throw std::logic_error(fmt::format("the {} segment has {} bytes, but {} were announced",
                                       segmentKindName(source.kind), produced, source.sizeBytes));
  return sum.value();
}

} // namespace

void writePlanFile(const std::filesystem::path &path, fb::PlanT plan,
                   std::span<const SegmentSource> segments) {
  AtomicFile file(path);
  const uint64_t fileBytes = layOut(plan, segments);

  BlockWriter writer(file);
  for (size_t i = 0; i < segments.size(); ++i) {
    writer.padTo(plan.segments[i]->offset_bytes);
    plan.segments[i]->xxh3 = stream(segments[i], writer);
  }
  writer.flush();

  const flatbuffers::DetachedBuffer buffer = serialize(plan);
  const Bytes metadata(buffer.data(), buffer.size());
  const container::Header header{.magic = container::kMagic,
                                 .version = container::kVersion,
                                 .metadataBytes = static_cast<uint32_t>(metadata.size()),
                                 .metadataXxh3 = checksum(metadata),
                                 .fileBytes = fileBytes};
  file.write(0, {reinterpret_cast<const uint8_t *>(&header), sizeof header});
  file.write(sizeof header, metadata);
  file.commit();
}

} // namespace ingot
