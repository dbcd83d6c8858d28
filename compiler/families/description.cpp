#include "compiler/families/description.h"

#include "compiler/families/built_in_texts.h"
#include "compiler/families/config_keys.h"
#include "compiler/families/inheritance.h"
#include "compiler/families/layer_parser.h"

#include <fnmatch.h>

#include <algorithm>

namespace ingot::family {
namespace {

using Names = ObjectReader::Names;

Head parseHead(const ObjectReader &fields, const Names &names) {
  fields.allowOnly({"module", "bias", "tied", "multiplier", "cap"});
  return {fields.string("module"), fields.formula("bias", names, "false"),
          fields.formula("tied", names, "false"), fields.formula("multiplier", names, "1"),
          fields.formula("cap", names, "null")};
}

std::vector<PrefixAlias> parsePrefixes(const ObjectReader &fields) {
  std::vector<PrefixAlias> aliases;
  for (const std::string &prefix : fields.strings("optional_prefixes"))
    aliases.push_back({prefix, ""});
  if (fields.has("prefix_aliases")) {
    const ObjectReader prefixes = fields.object("prefix_aliases");
    for (const std::string &described : prefixes.fields())
      for (const std::string &stored : prefixes.strings(described))
        aliases.push_back({described, stored});
  }
  return aliases;
}

/// Returns the names of the keys, inherited ones included.
Names parseConfigRules(const ObjectReader &fields, Description &family) {
  const Json commonJson = parseJson(commonKeysText().text, commonKeysText().file);
  const ObjectReader common(commonJson, commonKeysText().file);
  if (fields.has("config_section"))
    family.configSection = fields.string("config_section");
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
  const Json whole = withInheritedFields(json, source);
  const ObjectReader fields(whole, source);
  fields.allowOnly({"name",
                    "extends",
                    "model_types",
                    "architectures",
                    "config_section",
                    "config",
                    "requirements",
                    "ignored_config",
                    "optional_prefixes",
                    "prefix_aliases",
                    "skipped_tensors",
                    "vocabulary",
                    "context",
                    "width",
                    "token_embedding",
                    "embedding_multiplier",
                    "position_embedding",
                    "blocks",
                    "layers",
                    "final_norm",
                    "head",
                    "overflows_f16"});
  Description family;
  family.source = source;
  family.name = fields.string("name");
  family.modelTypes = fields.strings("model_types");
  if (family.modelTypes.empty())
    fields.refuseValue("model_types", "a list of at least one string");
  family.architectures = fields.strings("architectures");
  const Names names = parseConfigRules(fields, family);

  family.prefixAliases = parsePrefixes(fields);
  family.skippedTensors = {fields.strings("skipped_tensors")};
  family.overflowsF16 = fields.flag("overflows_f16");
  family.vocabulary = fields.formula("vocabulary", names);
  family.context = fields.formula("context", names);
  family.width = fields.formula("width", names);
  family.tokenEmbedding = fields.string("token_embedding");
  family.embeddingMultiplier = fields.formula("embedding_multiplier", names, "1");
  if (fields.has("position_embedding"))
    family.positionEmbedding = fields.string("position_embedding");
  parseLayers(fields, names, family);
  family.finalNorm = parseNorm(fields.object("final_norm"), names);
  family.head = parseHead(fields.object("head"), names);
  return family;
}

} // namespace ingot::family
