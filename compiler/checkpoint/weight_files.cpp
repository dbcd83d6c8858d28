#include "compiler/checkpoint/weight_files.h"

#include "compiler/checkpoint/model_files.h"
#include "runtime/support/error.h"
#include "runtime/support/text_format.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace ingot {
namespace {

namespace fs = std::filesystem;

constexpr const char *kSingleFile = "model.safetensors";
constexpr const char *kIndexFile = "model.safetensors.index.json";

struct OtherFormat {
  const char *pattern;
  const char *name;
};

/// The likeliest weights first: trainers leave other .bin and .pt files beside them.
constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"pytorch_model*.bin", "PyTorch's pickle"},
    {"*.gguf", "the GGUF"},
    {"*.pt", "PyTorch's pickle"},
    {"*.pth", "PyTorch's pickle"},
    {"*.bin", "PyTorch's pickle"},
    {"*.h5", "TensorFlow's HDF5"},
    {"*.msgpack", "Flax's MessagePack"},
    {"*.onnx", "the ONNX"},
});

bool matches(const char *pattern, const std::string &name) {
  // FNM_PERIOD passes over hidden files, such as the "._name" that macOS puts beside each file.
  return ::fnmatch(pattern, name.c_str(), FNM_PERIOD) == 0;
}

/// Judged by spelling alone, because every file in the hub's cache is a link that leaves its
/// folder.
bool staysInFolder(const std::string &name) {
  const fs::path path(name);
  const auto isControl = [](unsigned char c) { return c < ' '; };
  return !name.empty() && std::ranges::none_of(name, isControl) && path.is_relative() &&
         std::find(path.begin(), path.end(), "..") == path.end();
}

WeightFiles readIndex(const fs::path &folder) {
  WeightFiles found;
  found.index = folder / kIndexFile;
  const Json index = readJsonObject(found.index);
  const Json &weightMap = member(index, "weight_map");
  if (!weightMap.is_object() || weightMap.empty())
    refuse("{}: weight_map is {}, but must map tensors to files. Download it again.",
           found.index.string(), describe(weightMap));
  for (const auto &[tensor, file] : weightMap.items()) {
    if (!file.is_string() || !staysInFolder(file.get<std::string>()))
      refuse("{}: weight_map puts tensor {} in {}, which is not a file inside the model's folder",
             found.index.string(), describe(tensor), describe(file));
    const fs::path path = folder / fs::path(file.get<std::string>()).lexically_normal();
    if (found.files.insert(path).second && !isPresent(path))
      refuse("{} lists the shard {}, which is missing. Download it.", found.index.string(),
             describe(file));
    found.fileOfTensor.emplace(tensor, path);
  }
  return found;
}

std::set<std::string> listFolder(const fs::path &folder) {
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error))
    names.insert(entry->path().filename().string());
  if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory)
    refuse("{} is not a folder. Give the folder that holds config.json and the weights.",
           folder.string());
  if (error)
    fail(ErrorKind::Machine, "cannot list {}: {}", folder.string(), error.message());
  return names;
}

[[noreturn]] void refuseWithoutSafetensors(const fs::path &folder,
                                           const std::set<std::string> &names) {
  for (const OtherFormat &format : kOtherFormats)
    for (const std::string &name : names)
      if (matches(format.pattern, name))
        refuse("{} has its weights in {}, in {} format, but Ingot reads only safetensors. Use a "
               "safetensors release of the model, or save one with transformers' save_pretrained.",
               folder.string(), printable(name), format.name);
  refuse("{} has no weights: neither {} nor {}. Download them, or pass --synthetic-weights.",
         folder.string(), kSingleFile, kIndexFile);
}

std::string onlySafetensorsFile(const fs::path &folder, const std::set<std::string> &names) {
  std::vector<std::string> candidates;
  for (const std::string &name : names) {
    if (matches("*-of-[0-9]*.safetensors", name) && !name.ends_with("-of-00001.safetensors"))
      refuse("{} has the shard {}, but no {}. Download the index.", folder.string(),
             printable(name), kIndexFile);
    if (matches("*.safetensors", name))
      candidates.push_back(name);
  }
  if (candidates.empty())
    refuseWithoutSafetensors(folder, names);
  if (candidates.size() > 1)
    refuse("{} has several safetensors files, {}, and no index. Rename the one to use to {}.",
           folder.string(), describe(candidates), kSingleFile);
  return candidates.front();
}

} // namespace

WeightFiles findWeightFiles(const fs::path &folder) {
  const std::set<std::string> names = listFolder(folder);
  const bool hasSingleFile = names.contains(kSingleFile);
  if (!hasSingleFile && names.contains(kIndexFile))
    return readIndex(folder);
  WeightFiles found;
  found.files.insert(folder / (hasSingleFile ? kSingleFile : onlySafetensorsFile(folder, names)));
  return found;
}

} // namespace ingot
