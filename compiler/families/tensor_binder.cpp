#include "compiler/families/tensor_binder.h"

#include "runtime/support/error.h"
#include "runtime/support/log.h"
#include "runtime/support/narrow_float.h"

#include <cstring>
#include <numeric>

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

/// For float tensors of one shape.
bool holdEqualValues(const Tensor &a, const Tensor &b) {
  if (a.type == b.type && std::memcmp(a.data.data(), b.data.data(), a.data.size()) == 0)
    return true;
  const size_t count = a.data.size() / byteWidth(a.type);
  for (size_t i = 0; i < count; ++i)
    if (floatAt(a, i) != floatAt(b, i))
      return false;
  return true;
}

} // namespace

TensorBinder::TensorBinder(const Description &family, const Checkpoint &checkpoint,
                           std::string configFile)
    : family_(family), checkpoint_(&checkpoint), configFile_(std::move(configFile)) {}

TensorBinder::TensorBinder(const Description &family, ScalarType type, std::string configFile)
    : family_(family), assumedType_(type), configFile_(std::move(configFile)) {}

spec::Slice TensorBinder::vector(const std::string &name, int64_t size) {
  spec::Slice slice = bind(name, {size});
  slice.count = size;
  return slice;
}

spec::Slice TensorBinder::matrix(const std::string &name, int64_t outputs, int64_t inputs,
                                 bool transposed) {
  spec::Slice slice = transposed ? bind(name, {inputs, outputs}) : bind(name, {outputs, inputs});
  slice.transposed = transposed;
  slice.count = outputs;
  slice.inputs = inputs;
  return slice;
}

std::pair<spec::Slice, spec::Slice> TensorBinder::tiedMatrices(const std::string &source,
                                                               const std::string &target,
                                                               int64_t outputs, int64_t inputs) {
  const std::optional<std::string> storedTarget = storedName(target);
  const bool onlyTargetIsStored = storedTarget && !storedName(source);
  const spec::Slice shared = matrix(onlyTargetIsStored ? target : source, outputs, inputs);
  if (!storedTarget || *storedTarget == shared.tensor)
    return {shared, shared};

  checkedType(*storedTarget, {outputs, inputs});
  const auto &tensors = checkpoint_->tensors();
  if (holdEqualValues(tensors.at(shared.tensor), tensors.at(*storedTarget))) {
    duplicates_.insert(*storedTarget);
    return {shared, shared};
  }
  log::warn("{} ties {} to {}, but the checkpoint holds different values for them. Using both, as "
            "transformers does.",
            configFile_, *storedTarget, shared.tensor);
  return {shared, matrix(target, outputs, inputs)};
}

void TensorBinder::refuseUnusedTensors() const {
  if (checkpoint_ == nullptr)
    return;
  std::vector<std::string> unused;
  for (const auto &[name, tensor] : checkpoint_->tensors())
    if (!boundShapes_.contains(name) && !duplicates_.contains(name) &&
        !family_.skippedTensors.match(name))
      unused.push_back(name);
  if (!unused.empty())
    refuse("{} holds tensor {}, which the model that {} describes does not use ({} unused in "
           "all). Check that the config belongs to these weights.",
           checkpoint_->tensors().at(unused.front()).file, describe(unused.front()), configFile_,
           unused.size());
}

int64_t TensorBinder::parameters() const {
  int64_t total = 0;
  for (const auto &[name, shape] : boundShapes_)
    total += std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
  return total;
}

std::optional<std::string> TensorBinder::storedName(const std::string &name) const {
  if (checkpoint_ == nullptr)
    return std::nullopt;
  const auto &tensors = checkpoint_->tensors();
  if (tensors.contains(name))
    return name;
  for (const std::string &prefix : family_.optionalPrefixes)
    if (name.starts_with(prefix) && tensors.contains(name.substr(prefix.size())))
      return name.substr(prefix.size());
  return std::nullopt;
}

spec::Slice TensorBinder::bind(const std::string &name, const std::vector<int64_t> &shape) {
  spec::Slice slice{.tensor = name, .type = assumedType_};
  if (checkpoint_ != nullptr) {
    const std::optional<std::string> stored = storedName(name);
    if (!stored)
      refuse("the checkpoint has no tensor {}, which the model that {} describes needs. Check that "
             "the config belongs to these weights.",
             describe(name), configFile_);
    slice.tensor = *stored;
    slice.type = checkedType(*stored, shape);
  }
  const std::vector<int64_t> &earlier = boundShapes_.try_emplace(slice.tensor, shape).first->second;
  if (earlier != shape)
    refuse("{} uses tensor {} with two shapes, {} and {}", family_.source, describe(name),
           describe(earlier), describe(shape));
  return slice;
}

ScalarType TensorBinder::checkedType(const std::string &stored,
                                     const std::vector<int64_t> &shape) const {
  const Tensor &tensor = checkpoint_->tensors().at(stored);
  if (tensor.type != ScalarType::F32 && tensor.type != ScalarType::F16 &&
      tensor.type != ScalarType::BF16)
    refuse("{}: tensor {} has type {}, but weights must be F32, F16 or BF16. Use a checkpoint in "
           "one of those.",
           tensor.file, describe(stored), name(tensor.type));
  if (tensor.shape != shape)
    refuse("{}: tensor {} has shape {}, but {} implies {}. Check that the config belongs to these "
           "weights.",
           tensor.file, describe(stored), describe(tensor.shape), configFile_, describe(shape));
  return tensor.type;
}

} // namespace ingot::family
