#include "compiler/checkpoint/quantization.h"

#include "compiler/checkpoint/model_files.h"
#include "runtime/support/error.h"

namespace ingot {
namespace {

/// Older tools write no quant_method, and are known by their other keys or by their file.
std::string methodOf(const Json &settings, std::string_view source) {
  for (const char *key : {"quant_method", "method"})
    if (const Json &method = member(settings, key); !method.is_null())
      return describe(method);
  if (source == "hf_quant_config.json")
    return "ModelOpt";
  if (settings.contains("config_groups"))
    return "compressed-tensors";
  if (settings.contains("load_in_4bit") || settings.contains("load_in_8bit"))
    return "bitsandbytes";
  if (settings.contains("zero_point"))
    return "AWQ";
  if (settings.size() == 1 && settings.contains("wbits"))
    return "SqueezeLLM";
  if (source == "quantize_config.json" || settings.contains("desc_act"))
    return "GPTQ";
  return "the settings " + describe(settings);
}

[[noreturn]] void refuseMethod(const std::string &where, const std::string &method) {
  refuse("{} says that the weights are quantized with {}, which Ingot does not read. Compile the "
         "model's float checkpoint, with --quantize int8 or int4 for a smaller plan.",
         where, method);
}

} // namespace

void refuseQuantizedCheckpoint(const std::filesystem::path &folder, const Json &config) {
  for (const char *key : {"quantization_config", "compression_config"})
    if (const Json &settings = member(config, key); !isUnset(settings))
      refuseMethod(fmt::format("{}: {}", (folder / "config.json").string(), key),
                   methodOf(settings, key));
  for (const char *file : {"quantize_config.json", "quant_config.json", "hf_quant_config.json"})
    if (const auto path = folder / file; isPresent(path))
      refuseMethod(path.string(), methodOf(readJsonObject(path), file));
}

} // namespace ingot
