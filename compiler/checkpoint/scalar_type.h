#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ingot {

/// The element types that checkpoints store.
enum class ScalarType {
  F64,
  F32,
  F16,
  BF16,
  F8E4M3,
  F8E5M2,
  F8E8M0,
  I64,
  I32,
  I16,
  I8,
  U64,
  U32,
  U16,
  U8,
  Bool
};

int64_t byteWidth(ScalarType type);

/// As safetensors spells it: "BF16".
std::string_view name(ScalarType type);

/// The inverse of name().
std::optional<ScalarType> parseScalarType(std::string_view spelling);

} // namespace ingot
