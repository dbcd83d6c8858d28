#include "compiler/families/stored_tensors.h"

#include "runtime/support/narrow_float.h"

#include <cstring>

namespace ingot::family {
namespace {

template <typename T>
T loadElement(Bytes data, size_t index) {
  T value;
  std::memcpy(&value, data.data() + index * sizeof(T), sizeof(T));
  return value;
}

float floatAt(const Tensor &tensor, size_t index) {
  if (tensor.type == ScalarType::F32)
    return loadElement<float>(tensor.data, index);
  const auto bits = loadElement<uint16_t>(tensor.data, index);
  return tensor.type == ScalarType::F16 ? f16ToFloat(bits) : bf16ToFloat(bits);
}

size_t elementsOf(const Tensor &tensor) { return tensor.data.size() / byteWidth(tensor.type); }

template <typename Predicate>
std::optional<std::string> firstSpelling(const Description &family, const std::string &name,
                                         const Predicate &isStored) {
  if (isStored(name))
    return name;
  for (const PrefixAlias &alias : family.prefixAliases)
    if (name.starts_with(alias.described))
      if (std::string other = alias.stored + name.substr(alias.described.size()); isStored(other))
        return other;
  return std::nullopt;
}

} // namespace

std::optional<std::string> storedTensor(const Description &family, const Checkpoint &checkpoint,
                                        const std::string &name) {
  return firstSpelling(family, name, [&](const std::string &spelling) {
    return checkpoint.tensors().contains(spelling);
  });
}

std::optional<std::string> storedModule(const Description &family, const Checkpoint &checkpoint,
                                        const std::string &module) {
  return firstSpelling(family, module, [&](const std::string &spelling) {
    const auto next = checkpoint.tensors().lower_bound(spelling + ".");
    return next != checkpoint.tensors().end() && next->first.starts_with(spelling + ".");
  });
}

std::vector<std::string> aliasesOf(const Description &family, const std::string &module) {
  std::vector<std::string> names = {module};
  for (const PrefixAlias &alias : family.prefixAliases)
    if (!alias.stored.empty() && module.starts_with(alias.described))
      names.push_back(alias.stored + module.substr(alias.described.size()));
  return names;
}

bool holdEqualValues(const Tensor &a, const Tensor &b) {
  if (a.type == b.type && std::memcmp(a.data.data(), b.data.data(), a.data.size()) == 0)
    return true;
  for (size_t i = 0, count = elementsOf(a); i < count; ++i)
    if (floatAt(a, i) != floatAt(b, i))
      return false;
  return true;
}

bool holdsAZero(const Tensor &tensor) {
  for (size_t i = 0, count = elementsOf(tensor); i < count; ++i)
    if (floatAt(tensor, i) == 0)
      return true;
  return false;
}

} // namespace ingot::family
