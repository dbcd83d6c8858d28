#include "runtime/chat/tool_choice.h"

#include "runtime/jinja/json.h"

#include <algorithm>
#include <set>

namespace ingot::chat {
namespace {

Field functionOf(const Field &tool) {
  if (const Field type = tool["type"]; !type.isNull() && type.string() != "function")
    type.mustBe("\"function\"");
  return tool["function"];
}

/// Arguments are an object, even where the schema leaves that unsaid.
std::string readParameters(const Field &parameters) {
  if (parameters.isNull() || parameters.entries().empty())
    return R"({"type": "object", "properties": {}, "additionalProperties": false})";
  jinja::Entries schema = parameters.entries();
  if (const Field type = parameters["type"]; type.isNull())
    schema.push_back({"type", "object"});
  else if (type.value() != "object")
    type.mustBe("\"object\"");
  return jinja::toJson(std::move(schema));
}

std::vector<Tool> readTools(const Field &list) {
  std::vector<Tool> tools;
  std::set<std::string> names;
  for (size_t i = 0; i < list.size(); ++i) {
    const Field function = functionOf(list.at(i));
    const Field name = function["name"];
    if (name.string().empty() || !names.insert(name.string()).second)
      name.mustBe("a name that no other tool has");
    tools.push_back({name.string(), readParameters(function["parameters"]), i});
  }
  return tools;
}

} // namespace

ToolChoice readToolChoice(const Field &request) {
  std::vector<Tool> tools = readTools(request["tools"]);
  const Field choice = request["tool_choice"];
  if (choice.isNull() || choice.value() == "auto")
    return {ToolChoice::Mode::Auto, std::move(tools)};
  if (choice.value() == "none")
    return {};
  if (tools.empty())
    choice.mustBe(R"("auto" or "none" in a request without tools)");
  if (choice.value() == "required")
    return {ToolChoice::Mode::Required, std::move(tools)};
  if (!choice.value().is(jinja::Kind::Dict))
    choice.mustBe(R"("auto", "none", "required", or an object that names a function)");
  const Field name = functionOf(choice)["name"];
  const auto named = std::ranges::find(tools, name.string(), &Tool::name);
  if (named == tools.end())
    name.mustBe("the name of one of the tools");
  return {ToolChoice::Mode::Named, {*named}};
}

} // namespace ingot::chat
