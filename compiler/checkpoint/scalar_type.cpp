#include "compiler/checkpoint/scalar_type.h"

#include <algorithm>
#include <array>

namespace ingot {
namespace {

struct TypeFacts {
  ScalarType type;
  std::string_view name;
  int64_t bytes;
};

constexpr auto kTypes = std::to_array<TypeFacts>({
    {ScalarType::F64, "F64", 8},
    {ScalarType::F32, "F32", 4},
    {ScalarType::F16, "F16", 2},
    {ScalarType::BF16, "BF16", 2},
    {ScalarType::F8E4M3, "F8_E4M3", 1},
    {ScalarType::F8E5M2, "F8_E5M2", 1},
    {ScalarType::F8E8M0, "F8_E8M0", 1},
    {ScalarType::I64, "I64", 8},
    {ScalarType::I32, "I32", 4},
    {ScalarType::I16, "I16", 2},
    {ScalarType::I8, "I8", 1},
    {ScalarType::U64, "U64", 8},
    {ScalarType::U32, "U32", 4},
    {ScalarType::U16, "U16", 2},
    {ScalarType::U8, "U8", 1},
    {ScalarType::Bool, "BOOL", 1},
});

static_assert(std::ranges::is_sorted(kTypes, {}, &TypeFacts::type) &&
                  kTypes.size() == static_cast<size_t>(ScalarType::Bool) + 1,
              "kTypes is indexed by ScalarType");

} // namespace

int64_t byteWidth(ScalarType type) { return kTypes.at(static_cast<size_t>(type)).bytes; }

std::string_view name(ScalarType type) { return kTypes.at(static_cast<size_t>(type)).name; }

std::optional<ScalarType> parseScalarType(std::string_view spelling) {
  for (const TypeFacts &facts : kTypes)
    if (facts.name == spelling)
      return facts.type;
  return std::nullopt;
}

} // namespace ingot
