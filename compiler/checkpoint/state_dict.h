#pragma once

#include "compiler/checkpoint/pickle.h"
#include "compiler/checkpoint/strided_tensor.h"

#include <map>

/// The objects that torch.save pickles, as torch/serialization.py and torch/_utils.py define them.
namespace ingot {

/// Whether a plain state dict may name this global.
bool isStateDictGlobal(std::string_view name);

/// What a persistent id says of a storage, whose bytes lie outside the pickle.
struct StorageId {
  std::string_view key;
  /// U8 for an untyped storage.
  ScalarType type;
  int64_t elements;
};

StorageId readStorageId(const PickleValue &persistentId, const std::string &file);

struct SavedTensor {
  StorageId storage;
  TensorLayout layout;
};

/// The tensors of the state dict that `root` is or wraps. Its other values are passed over.
std::map<std::string, SavedTensor> readStateDict(const PickleValue &root, const std::string &file);

} // namespace ingot
