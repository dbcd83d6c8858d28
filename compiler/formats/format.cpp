#include "compiler/formats/format.h"

#include "compiler/checkpoint/model_files.h"
#include "compiler/formats/reader.h"
#include "runtime/support/error.h"

#include <list>

namespace ingot {
namespace {

using namespace formats;

/// In lower case. Older tools write no quant_method, and are known by their other keys or by their
/// file. Empty if nothing tells.
std::string methodOf(const Setting &object) {
  if (const Setting method = Settings{{object}}.find({"quant_method", "method"}); method.isSet()) {
    if (!method.json().is_string())
      method.refuseValue("must be a string");
    return lowerCase(method.json());
  }
  const auto has = [&](const char *key) { return object.json().contains(key); };
  if (object.file().ends_with("hf_quant_config.json") || has("quant_algo"))
    return "modelopt";
  if (has("config_groups") || has("sparsity_config"))
    return "compressed-tensors";
  if (has("load_in_4bit") || has("load_in_8bit"))
    return "bitsandbytes";
  if (has("zero_point"))
    return "awq";
  if (object.json().size() == 1 && has("wbits"))
    return "squeezellm";
  if (object.file().ends_with("quantize_config.json") || has("desc_act"))
    return "gptq";
  return "";
}

ScalarType modelType(const Setting &config) {
  const Setting type = Settings{{config, config["text_config"]}}.find({"dtype", "torch_dtype"});
  if (type.json() == "float16")
    return ScalarType::F16;
  return type.json() == "bfloat16" ? ScalarType::BF16 : ScalarType::F32;
}

/// SqueezeLLM publishes checkpoints with no settings. No other format can be read without them.
std::unique_ptr<Format> detectFromTensors(const Checkpoint &checkpoint) {
  const auto &tensors = checkpoint.tensors();
  const auto find = [&](std::string_view suffix) {
    return std::ranges::find_if(tensors,
                                [&](const auto &entry) { return entry.first.ends_with(suffix); });
  };
  if (find(".lookup_table") != tensors.end())
    return readSqueezeLlm({}, &checkpoint);
  for (const char *suffix :
       {".qweight", ".weight_packed", ".weight_scale", ".weight_scale_inv", ".weight.absmax"})
    if (const auto found = find(suffix); found != tensors.end())
      refuse("{}: tensor {} belongs to a quantized matrix, but nothing says how it is quantized. "
             "Add the model's quantization_config to config.json, or its quantize_config.json to "
             "the folder.",
             found->second.file, describe(found->first));
  return nullptr;
}

} // namespace

std::unique_ptr<Format> detectFormat(const std::filesystem::path &folder, const Json &config,
                                     const Checkpoint *checkpoint) {
  const Setting root(config, (folder / "config.json").string());
  std::vector<Setting> objects = {root["quantization_config"], root["compression_config"],
                                  root["text_config"]["quantization_config"]};
  std::list<Json> sideFiles;
  for (const char *file : {"quantize_config.json", "quant_config.json", "hf_quant_config.json"})
    if (const auto path = folder / file; isPresent(path))
      objects.emplace_back(sideFiles.emplace_back(readJsonObject(path)), path.string());
  std::erase_if(objects, [](const Setting &object) { return !object.isSet(); });
  if (objects.empty())
    return checkpoint == nullptr ? nullptr : detectFromTensors(*checkpoint);

  // config.json names the method. A side file comes straight from the quantizer, so its values
  // win, as they do in the quantizers' own loaders.
  const Setting &first = objects.front();
  const std::string method = methodOf(first);
  Settings settings;
  for (const bool fromSideFile : {true, false})
    for (const Setting &object : objects)
      if ((object.file() != root.file()) == fromSideFile && methodOf(object) == method)
        settings.objects.push_back(object);

  if (method == "gptq")
    return readGptq(settings, checkpoint);
  if (method == "awq")
    return readAwq(settings, checkpoint);
  if (method == "squeezellm")
    return readSqueezeLlm(settings, checkpoint);
  if (method == "compressed-tensors" || method == "compressed_tensors" || method == "sparseml")
    return readCompressedTensors(settings, checkpoint, modelType(root));
  if (method == "fp8")
    return readFp8(settings, checkpoint);
  if (method == "fbgemm_fp8")
    return readFbgemmFp8(settings, checkpoint);
  if (method == "modelopt")
    return readModelOpt(settings, checkpoint);
  if (method == "bitsandbytes")
    return readBitsAndBytes(settings, checkpoint);
  refuse("{} says that the weights are quantized with {}, which Ingot does not read. {}",
         first.where(),
         method.empty() ? "the settings " + describe(first.json()) : describe(method),
         kUseAnotherCheckpoint);
}

} // namespace ingot
