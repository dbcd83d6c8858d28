#pragma once

#include "compiler/families/describe_model.h"
#include "tests/compiler/checkpoint/safetensors_writer.h"
#include "tests/support/errors.h"
#include "tests/support/scratch_folder.h"

#include <functional>
#include <numeric>
#include <set>

namespace ingot::test {

/// A JSON merge patch, and part of the refusal that it must cause.
using Refusals = std::vector<std::pair<const char *, const char *>>;

/// The lines of transformers.jsonl, by name.
inline const std::map<std::string, Json> &recorded() {
  static const std::map<std::string, Json> byName = [] {
    std::map<std::string, Json> lines;
    std::ifstream file("tests/compiler/families/transformers.jsonl");
    for (std::string line; std::getline(file, line);) {
      const Json facts = Json::parse(line);
      lines.emplace(facts.at("name").get<std::string>(), facts);
    }
    return lines;
  }();
  return byName;
}

inline StoredTensor zeros(const std::vector<int64_t> &shape) {
  const size_t count = std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
  return {"F32", shape, std::string(count * sizeof(float), '\0')};
}

inline const spec::Attention &attentionOf(const spec::Model &model, size_t layer = 0) {
  return std::get<spec::Attention>(model.layers.at(layer).residuals.front().branches.front());
}

inline const spec::FeedForward &feedForwardOf(const spec::Model &model, size_t layer = 0) {
  return std::get<spec::FeedForward>(model.layers.at(layer).residuals.back().branches.back());
}

/// Sets each field of `json` in turn to values of every type. `attempt` must then succeed, or be
/// refused in one line that names a file.
inline void damageEachField(Json &json, const std::function<void()> &attempt) {
  std::set<std::string> fields;
  const Json leaves = json.flatten();
  for (const auto &leaf : leaves.items())
    for (Json::json_pointer field(leaf.key()); !field.empty(); field.pop_back())
      fields.insert(field.to_string());

  const Json valid = json;
  const Json oddValues = Json::parse(R"([null, true, -1, 1e300, "", "'\n'", [], [[]], {}])");
  for (const std::string &field : fields) {
    for (const Json &value : oddValues) {
      json[Json::json_pointer(field)] = value;
      try {
        attempt();
      } catch (const Error &error) {
        EXPECT_EQ(error.kind(), ErrorKind::Refused);
        EXPECT_THAT(error.what(), testing::AnyOf(testing::HasSubstr("family.json"),
                                                 testing::HasSubstr("config.json")));
        EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("\n")));
      }
      json = valid;
    }
  }
}

/// A model folder that a test edits, then describes.
class ModelFixture : public testing::Test {
protected:
  /// Takes a recorded config, and tensors with the names and shapes that transformers gave it.
  void load(const std::string &name) {
    const Json &facts = recorded().at(name);
    config = facts.at("config");
    tensors.clear();
    const Json shapes = facts.value("tensors", Json::object());
    for (const auto &item : shapes.items())
      tensors[item.key()] = zeros(item.value().get<std::vector<int64_t>>());
  }

  /// Uses no checkpoint if there are no tensors, and a built-in family if `family` is null.
  spec::Model build(const std::string &configPatch = "{}") {
    Json patched = config;
    patched.merge_patch(Json::parse(configPatch));
    folder.write("config.json", patched.dump());
    std::optional<Checkpoint> checkpoint;
    if (!tensors.empty()) {
      folder.write("model.safetensors", safetensorsFile(tensors));
      checkpoint = Checkpoint::open(folder.path());
    }
    std::optional<std::filesystem::path> familyFile;
    if (!family.is_null())
      familyFile = folder.write("family.json", family.dump());

    const WarningCapture capture(warnings);
    return describeModel(folder.path(), checkpoint ? &*checkpoint : nullptr, familyFile);
  }

  auto building(const char *configPatch = "{}") {
    return [this, configPatch] { build(configPatch); };
  }

  ScratchFolder folder;
  Json config;
  Json family;
  StoredTensors tensors;
  /// What the last build logged.
  std::string warnings;

private:
  class WarningCapture {
  public:
    explicit WarningCapture(std::string &text) : text_(text) { testing::internal::CaptureStderr(); }
    ~WarningCapture() { text_ = testing::internal::GetCapturedStderr(); }

  private:
    std::string &text_;
  };
};

} // namespace ingot::test
