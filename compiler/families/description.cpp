#include "compiler/families/description.h"

#include "compiler/families/built_in_texts.h"
#include "compiler/families/config_keys.h"
#include "compiler/families/object_reader.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

namespace ingot::family {
namespace {

using Names = ObjectReader::Names;

/// Residuals in a layer, or branches in a residual. Keeps the count of parameters within 63 bits.
constexpr size_t kMaxParts = 8;

std::vector<ObjectReader> parts(const ObjectReader &fields, const std::string &field) {
  std::vector<ObjectReader> found = fields.objects(field);
  if (found.empty() || found.size() > kMaxParts)
    fields.refuseValue(field, fmt::format("a list of 1 to {} objects", kMaxParts));
  return found;
}

Projection parseProjection(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"module", "bias", "transposed"});
  return {fields.string("module"), fields.formula("bias", names, "false"),
          fields.flag("transposed")};
}

/// The projection `fused` if the block has it, else each of `separate`.
std::vector<Projection> parseInputs(const ObjectReader &fields, const std::string &fused,
                                    const std::vector<std::string> &separate, const Names &names) {
  std::vector<Projection> inputs;
  if (fields.has(fused))
    inputs.push_back(parseProjection(fields.object(fused), names));
  for (const std::string &field : separate) {
    if (!fields.has(fused))
      inputs.push_back(parseProjection(fields.object(field), names));
    else if (fields.has(field))
      fields.refuseField(field, "cannot be given together with " + fused);
  }
  return inputs;
}

Norm parseNorm(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"kind", "module", "epsilon", "bias"});
  const std::string kind = fields.string("kind");
  if (kind != "rms" && kind != "layer")
    fields.refuseValue("kind", "rms or layer");
  return {kind == "rms" ? spec::Norm::Kind::Rms : spec::Norm::Kind::Layer, fields.string("module"),
          fields.formula("epsilon", names), fields.formula("bias", names, "false")};
}

Rope parseRope(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"when", "base", "parameters", "original_context"});
  return {fields.formula("when", names, "true"), fields.formula("base", names),
          fields.formula("parameters", names, "null"),
          fields.formula("original_context", names, "null")};
}

Attention parseAttention(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"kind", "when", "heads", "kv_heads", "head_size", "scale", "rope", "query",
                    "key", "value", "query_key_value", "output"});
  Attention attention;
  attention.heads = fields.formula("heads", names);
  attention.kvHeads = fields.formula("kv_heads", names, attention.heads.expression.text());
  attention.headSize = fields.formula("head_size", names);
  attention.scale =
      fields.formula("scale", names, "(" + attention.headSize.expression.text() + ") ** -0.5");
  if (fields.has("rope"))
    attention.rope = parseRope(fields.object("rope"), names);
  attention.inputs = parseInputs(fields, "query_key_value", {"query", "key", "value"}, names);
  attention.output = parseProjection(fields.object("output"), names);
  return attention;
}

FeedForward parseFeedForward(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"kind", "when", "width", "activation", "gate", "up", "gate_up", "down"});
  FeedForward feedForward;
  feedForward.width = fields.formula("width", names);
  feedForward.activation = fields.formula("activation", names);
  feedForward.gated = fields.has("gate") || fields.has("gate_up");
  if (feedForward.gated)
    feedForward.inputs = parseInputs(fields, "gate_up", {"gate", "up"}, names);
  else
    feedForward.inputs.push_back(parseProjection(fields.object("up"), names));
  feedForward.down = parseProjection(fields.object("down"), names);
  return feedForward;
}

Branch parseBranch(const ObjectReader &fields, const Names &names) {
  const std::string kind = fields.string("kind");
  Formula when = fields.formula("when", names, "true");
  if (kind == "attention")
    return {std::move(when), parseAttention(fields, names)};
  if (kind == "feed_forward")
    return {std::move(when), parseFeedForward(fields, names)};
  fields.refuseValue("kind", "attention or feed_forward");
}

Residual parseResidual(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"when", "norm", "branches"});
  Residual residual{
      fields.formula("when", names, "true"), parseNorm(fields.object("norm"), names), {}};
  for (const ObjectReader &branch : parts(fields, "branches"))
    residual.branches.push_back(parseBranch(branch, names));
  return residual;
}

void parseLayers(const ObjectReader &fields, Names names, Description &family) {
  fields.allowOnly({"count", "prefix", "residuals"});
  family.layerCount = fields.formula("count", names);

  constexpr std::string_view kPlaceholder = "{layer}";
  const std::string prefix = fields.string("prefix");
  const size_t index = prefix.find(kPlaceholder);
  if (index == std::string::npos || index != prefix.rfind(kPlaceholder))
    fields.refuseValue("prefix", "a name that holds {layer} once");
  family.beforeLayerIndex = prefix.substr(0, index);
  family.afterLayerIndex = prefix.substr(index + kPlaceholder.size());

  names.emplace(kLayerName);
  for (const ObjectReader &residual : parts(fields, "residuals"))
    family.residuals.push_back(parseResidual(residual, names));
}

Head parseHead(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"module", "bias", "tied"});
  return {fields.string("module"), fields.formula("bias", names, "false"),
          fields.formula("tied", names, "false")};
}

/// Returns the names of the keys, inherited ones included.
Names parseConfigRules(const ObjectReader &fields, Description &family) {
  const Json commonJson = parseJson(commonKeysText().text, commonKeysText().file);
  const ObjectReader common(commonJson, commonKeysText().file);
  family.keys = parseConfigKeys(fields.object("config"), common.object("config"));
  for (const ObjectReader *source : {&fields, &common})
    std::ranges::move(source->strings("ignored_config"),
                      std::back_inserter(family.ignoredKeys.patterns));

  Names names;
  for (const ConfigKey &key : family.keys)
    names.insert(key.name);
  for (const ObjectReader &requirement : fields.objects("requirements")) {
    requirement.allowOnly({"that", "because"});
    family.requirements.push_back(
        {requirement.formula("that", names), requirement.string("because")});
  }
  return names;
}

} // namespace

bool Patterns::match(const std::string &name) const {
  return std::ranges::any_of(patterns, [&](const std::string &pattern) {
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

Description parseDescription(const Json &json, const std::string &source) {
  const ObjectReader fields(json, source);
  fields.allowOnly({"name", "model_types", "architectures", "config", "requirements",
                    "ignored_config", "optional_prefixes", "skipped_tensors", "vocabulary",
                    "context", "width", "token_embedding", "position_embedding", "layers",
                    "final_norm", "head", "overflows_f16"});
  Description family;
  family.source = source;
  family.name = fields.string("name");
  family.modelTypes = fields.strings("model_types");
  if (family.modelTypes.empty())
    fields.refuseValue("model_types", "a list of at least one string");
  family.architectures = fields.strings("architectures");
  const Names names = parseConfigRules(fields, family);

  family.optionalPrefixes = fields.strings("optional_prefixes");
  family.skippedTensors = {fields.strings("skipped_tensors")};
  family.overflowsF16 = fields.flag("overflows_f16");
  family.vocabulary = fields.formula("vocabulary", names);
  family.context = fields.formula("context", names);
  family.width = fields.formula("width", names);
  family.tokenEmbedding = fields.string("token_embedding");
  if (fields.has("position_embedding"))
    family.positionEmbedding = fields.string("position_embedding");
  parseLayers(fields.object("layers"), names, family);
  family.finalNorm = parseNorm(fields.object("final_norm"), names);
  family.head = parseHead(fields.object("head"), names);
  return family;
}

} // namespace ingot::family
