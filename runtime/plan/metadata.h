#pragma once

#include "runtime/plan/plan_generated.h"

#include <string_view>

/// Helpers for reading a plan's FlatBuffer.
namespace ingot {

/// A list field, which FlatBuffers leaves out when it is empty.
template <typename T>
const flatbuffers::Vector<T> &list(const flatbuffers::Vector<T> *field) {
  static constexpr uint64_t kZeroLength = 0;
  return field ? *field : *reinterpret_cast<const flatbuffers::Vector<T> *>(&kZeroLength);
}

inline std::string_view view(const flatbuffers::String *field) {
  return field ? std::string_view(field->c_str(), field->size()) : std::string_view();
}

inline const char *segmentKindName(fb::SegmentKind kind) {
  switch (kind) {
  case fb::SegmentKind::Code:
    return "code";
  case fb::SegmentKind::Weights:
    return "weights";
  case fb::SegmentKind::Tokenizer:
    return "tokenizer";
  }
  return "unknown";
}

/// As --device and --target spell it.
inline const char *deviceKindName(fb::DeviceKind kind) {
  if (kind == fb::DeviceKind::Cpu)
    return "cpu";
  return kind == fb::DeviceKind::Cuda ? "cuda" : "hip";
}

/// The size of one of the values that a Fill writes.
constexpr uint64_t valueBytes(fb::FillKind kind) {
  if (kind == fb::FillKind::RandomBytes)
    return 1;
  return kind == fb::FillKind::F32 || kind == fb::FillKind::Indices ? 4 : 2;
}

/// Null if the program has no output of that name.
inline const fb::Output *findOutput(const fb::Program &program, std::string_view name) {
  for (const fb::Output *output : list(program.outputs()))
    if (view(output->name()) == name)
      return output;
  return nullptr;
}

/// Null if the program has no input of that kind.
inline const fb::Input *findInput(const fb::Program &program, fb::InputKind kind) {
  for (const fb::Input *input : list(program.inputs()))
    if (input->kind() == kind)
      return input;
  return nullptr;
}

/// What one page takes in all of the program's caches together.
inline uint64_t bytesPerPage(const fb::Program &program) {
  uint64_t bytes = 0;
  for (const fb::Cache *cache : list(program.caches()))
    bytes += cache->page_bytes();
  return bytes;
}

constexpr std::string_view kLogitsOutput = "logits";
constexpr std::string_view kTokensOutput = "tokens";

} // namespace ingot
