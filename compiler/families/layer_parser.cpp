#include "compiler/families/layer_parser.h"

#include <fmt/core.h>

namespace ingot::family {
namespace {

using Names = ObjectReader::Names;
using Blocks = std::map<std::string, Branch>;

/// Residuals in a layer, or branches in a residual. Keeps the count of parameters within 63 bits.
constexpr size_t kMaxParts = 8;

std::vector<Json> parts(const ObjectReader &fields, const std::string &field) {
  std::vector<Json> found = fields.list(field);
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

Norm readNorm(const ObjectReader &fields, const Names &names) {
  const std::string kind = fields.string("kind");
  if (kind != "rms" && kind != "layer")
    fields.refuseValue("kind", "rms or layer");
  return {kind == "rms" ? spec::Norm::Kind::Rms : spec::Norm::Kind::Layer, fields.string("module"),
          fields.formula("epsilon", names), fields.formula("bias", names, "false"),
          fields.formula("gain_offset", names, "0")};
}

std::optional<OptionalNorm> parseResidualNorm(const ObjectReader &residual,
                                              const std::string &field, const Names &names) {
  if (!residual.has(field))
    return std::nullopt;
  const ObjectReader fields = residual.object(field);
  fields.allowOnly({"kind", "module", "epsilon", "bias", "gain_offset", "when"});
  return OptionalNorm{readNorm(fields, names), fields.formula("when", names, "true")};
}

std::optional<OptionalNorm> parseHeadNorm(const ObjectReader &attention, const std::string &field,
                                          const Names &names) {
  if (!attention.has(field))
    return std::nullopt;
  const ObjectReader fields = attention.object(field);
  fields.allowOnly({"kind", "module", "epsilon", "gain_offset", "when", "across_heads"});
  if (fields.string("kind") != "rms")
    fields.refuseValue("kind", "rms for queries and keys");
  return OptionalNorm{readNorm(fields, names), fields.formula("when", names, "true"),
                      fields.flag("across_heads")};
}

Rope parseRope(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"when", "base", "parameters", "overrides", "original_context", "adjacent",
                    "fraction", "dimensions", "type_aliases"});
  Rope rope;
  rope.when = fields.formula("when", names, "true");
  rope.base = fields.formula("base", names);
  rope.parameters = fields.formula("parameters", names, "null");
  rope.overrides = fields.formula("overrides", names, "null");
  rope.originalContext = fields.formula("original_context", names, "null");
  rope.adjacent = fields.formula("adjacent", names, "false");
  if (fields.has("fraction"))
    rope.fraction = fields.formula("fraction", names);
  if (fields.has("dimensions"))
    rope.dimensions = fields.formula("dimensions", names);
  if (rope.fraction && rope.dimensions)
    fields.refuseField("dimensions", "cannot be given together with fraction");
  if (fields.has("type_aliases")) {
    const ObjectReader aliases = fields.object("type_aliases");
    for (const std::string &type : aliases.fields())
      rope.typeAliases[type] = aliases.string(type);
  }
  return rope;
}

Attention parseAttention(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"kind", "when", "heads", "kv_heads", "head_size", "scale", "window",
                    "score_cap", "rope", "query_norm", "key_norm", "query", "key", "value",
                    "query_key_value", "output"});
  Attention attention;
  attention.heads = fields.formula("heads", names);
  attention.kvHeads = fields.formula("kv_heads", names, attention.heads.expression.text());
  attention.headSize = fields.formula("head_size", names);
  attention.scale =
      fields.formula("scale", names, "(" + attention.headSize.expression.text() + ") ** -0.5");
  attention.window = fields.formula("window", names, "null");
  attention.scoreCap = fields.formula("score_cap", names, "null");
  attention.queryNorm = parseHeadNorm(fields, "query_norm", names);
  attention.keyNorm = parseHeadNorm(fields, "key_norm", names);
  if (fields.has("rope"))
    attention.rope = parseRope(fields.object("rope"), names);
  attention.inputs = parseInputs(fields, "query_key_value", {"query", "key", "value"}, names);
  attention.output = parseProjection(fields.object("output"), names);
  return attention;
}

FeedForward parseFeedForward(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"kind", "when", "width", "activation", "activation_module", "gate", "up",
                    "gate_up", "down"});
  FeedForward feedForward;
  feedForward.width = fields.formula("width", names);
  feedForward.activation = fields.formula("activation", names);
  if (fields.has("activation_module"))
    feedForward.activationModule = fields.string("activation_module");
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

Blocks parseBlocks(const ObjectReader &description, const Names &names) {
  Blocks blocks;
  if (description.has("blocks")) {
    const ObjectReader fields = description.object("blocks");
    for (const std::string &name : fields.fields())
      blocks.emplace(name, parseBranch(fields.object(name), names));
  }
  return blocks;
}

Residual parseResidual(const ObjectReader &fields, const Names &names, const Blocks &blocks) {
  fields.allowOnly({"when", "norm", "branches", "post_norm", "multiplier"});
  Residual residual{fields.formula("when", names, "true"),
                    fields.formula("multiplier", names, "1"),
                    parseResidualNorm(fields, "norm", names),
                    parseResidualNorm(fields, "post_norm", names),
                    {}};
  const std::vector<Json> branches = parts(fields, "branches");
  for (size_t i = 0; i < branches.size(); ++i) {
    if (!branches[i].is_string())
      residual.branches.push_back(parseBranch(fields.element("branches", i), names));
    else if (const auto named = blocks.find(branches[i].get<std::string>()); named != blocks.end())
      residual.branches.push_back(named->second);
    else
      fields.refuseField("branches",
                         fmt::format("has {}, which is not among blocks", describe(branches[i])));
  }
  return residual;
}

LayerTypes parseLayerTypes(const ObjectReader &fields, const Names &modelNames,
                           const Names &layerNames) {
  fields.allowOnly({"listed", "otherwise", "supported"});
  if (fields.strings("supported").empty())
    fields.refuseValue("supported", "a list of at least one string");
  return {fields.formula("listed", modelNames, "null"), fields.formula("otherwise", layerNames),
          fields.strings("supported")};
}

} // namespace

Norm parseNorm(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"kind", "module", "epsilon", "bias", "gain_offset"});
  return readNorm(fields, names);
}

void parseLayers(const ObjectReader &description, const Names &modelNames, Description &family) {
  const ObjectReader fields = description.object("layers");
  fields.allowOnly({"count", "prefix", "types", "residuals"});
  family.layerCount = fields.formula("count", modelNames);

  constexpr std::string_view kPlaceholder = "{layer}";
  const std::string prefix = fields.string("prefix");
  const size_t index = prefix.find(kPlaceholder);
  if (index == std::string::npos || index != prefix.rfind(kPlaceholder))
    fields.refuseValue("prefix", "a name that holds {layer} once");
  family.beforeLayerIndex = prefix.substr(0, index);
  family.afterLayerIndex = prefix.substr(index + kPlaceholder.size());

  Names names = modelNames;
  names.emplace(kLayerName);
  if (fields.has("types")) {
    family.layerTypes = parseLayerTypes(fields.object("types"), modelNames, names);
    names.emplace(kLayerTypeName);
  }
  const Blocks blocks = parseBlocks(description, names);
  const size_t count = parts(fields, "residuals").size();
  for (size_t i = 0; i < count; ++i)
    family.residuals.push_back(parseResidual(fields.element("residuals", i), names, blocks));
}

} // namespace ingot::family
