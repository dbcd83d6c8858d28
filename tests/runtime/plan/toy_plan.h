#pragma once

#include "compiler/writer/plan_file_writer.h"
#include "runtime/plan/plan.h"
#include "tests/runtime/plan/toy_model.h"
#include "tests/support/scratch_folder.h"

namespace ingot::test {

/// A valid plan of the toy model, which a test may change before it writes it.
class ToyPlan {
public:
  ToyPlan();

  fb::ProgramT &program() const { return *metadata.programs.front(); }

  /// Makes the program one for sm_86 or gfx90a, with a fifth kernel that samples. Its buckets hold
  /// 2 and 16 tokens, and its symbols are like "embed_2". Its code is the text "code", and for CUDA
  /// also "cubin".
  void retarget(fb::DeviceKind gpu);

  /// Replaces the file of any earlier call.
  std::filesystem::path write() const;
  Plan open() const { return Plan::open(write()); }

  fb::PlanT metadata;
  /// Segments 0, 1 and 2.
  std::string code = "not a shared object";
  std::string tokenizer = "not a tokenizer";
  std::string weights;
  /// Segment 3, unless it is empty.
  std::string cubin;
  ScratchFolder folder;
};

template <typename T>
T &addTo(std::vector<std::unique_ptr<T>> &tables) {
  return *tables.emplace_back(std::make_unique<T>());
}

SegmentSource segmentOf(fb::SegmentKind kind, const std::string &content);

std::string contentOf(const std::filesystem::path &path);

} // namespace ingot::test
