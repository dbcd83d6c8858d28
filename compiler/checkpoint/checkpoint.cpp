#include "compiler/checkpoint/checkpoint.h"

#include "compiler/checkpoint/safetensors.h"
#include "compiler/checkpoint/weight_files.h"
#include "runtime/support/error.h"
#include "runtime/support/json.h"

namespace ingot {

Checkpoint Checkpoint::open(const std::filesystem::path &folder) {
  const WeightFiles weights = findWeightFiles(folder);
  Checkpoint checkpoint;
  checkpoint.paths_.assign(weights.files.begin(), weights.files.end());
  for (const std::filesystem::path &path : weights.files) {
    const MappedFile &file = checkpoint.files_.emplace_back(path);
    for (auto &[name, tensor] : readSafetensors(file.bytes(), path.string())) {
      const auto listed = weights.fileOfTensor.find(name);
      if (listed != weights.fileOfTensor.end() && listed->second != path)
        continue;
      const auto [held, isNew] = checkpoint.tensors_.try_emplace(name, std::move(tensor));
      if (!isNew)
        refuse("tensor {} is in both {} and {}. Add it to the weight_map of {} to choose one.",
               describe(name), held->second.file, path.string(), weights.index.string());
    }
  }
  for (const auto &[name, path] : weights.fileOfTensor)
    if (!checkpoint.tensors_.contains(name))
      refuse("{} puts tensor {} in {}, which does not hold it. Download both from one revision.",
             weights.index.string(), describe(name), path.string());
  return checkpoint;
}

} // namespace ingot
