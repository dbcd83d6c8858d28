#include "tools/server/openai/served_model.h"

#include "tools/server/openai/choice.h"
#include "tools/server/openai/request_error.h"
#include "tools/server/openai/unsupported_fields.h"

#include <algorithm>

namespace ingot::openai {
namespace {

Json cardOf(const ServedModel &model, const std::string &name) {
  return {{"id", name},
          {"object", "model"},
          {"created", model.loadTime},
          {"owned_by", "ingot"},
          {"root", model.plan.info().name},
          {"max_model_len", model.engine.info().max_context}};
}

std::vector<int32_t> idsOfPrompt(const api::Plan &plan, const Fields &body) {
  const std::optional<std::string> prompt = body.string("prompt");
  if (prompt.has_value() == (body.find("messages") != nullptr))
    reject("prompt", "or messages must be given, but not both");
  rejectUnsupportedFields(body, /*isChat=*/!prompt);
  if (!prompt)
    return plan.tokenize(plan.renderChat(body.text()), INGOT_SPECIAL_NEVER);
  return plan.tokenize(*prompt, body.boolean("add_special_tokens") == false ? INGOT_SPECIAL_NEVER
                                                                            : INGOT_SPECIAL_ONCE);
}

} // namespace

const std::string &ServedModel::resolve(const std::optional<std::string> &requested) const {
  const auto found = requested ? std::ranges::find(names, *requested) : names.begin();
  if (found == names.end())
    throw RequestError(404,
                       fmt::format("model is {}, but this server has {}", describe(*requested),
                                   describe(names.front())),
                       "model", "model_not_found");
  return *found;
}

std::string ServedModel::listNames() const {
  Json cards;
  for (const std::string &name : names)
    cards.push_back(cardOf(*this, name));
  return oneLine(Json{{"object", "list"}, {"data", cards}});
}

std::string ServedModel::describeName(const std::string &name) const {
  return oneLine(cardOf(*this, resolve(name)));
}

std::string ServedModel::tokenize(std::string_view body) const {
  const Json value = parseBody(body);
  const Fields fields(value, body);
  resolve(fields.string("model"));
  const std::vector<int32_t> ids = idsOfPrompt(plan, fields);
  Json result = {{"count", ids.size()},
                 {"max_model_len", engine.info().max_context},
                 {"tokens", ids},
                 {"token_strs", nullptr}};
  if (fields.boolean("return_token_strs") == true) {
    Json &texts = result["token_strs"] = Json::array();
    for (const int32_t id : ids)
      texts.push_back(nameOfToken(plan, id));
  }
  return oneLine(result);
}

std::string ServedModel::detokenize(std::string_view body) const {
  const Json value = parseBody(body);
  const Fields fields(value, body);
  resolve(fields.string("model"));
  const Json *tokens = fields.find("tokens");
  if (!tokens)
    reject("tokens", "is missing");
  const std::string text = plan.detokenize(readTokenIds(*tokens, "tokens", plan.info().vocab_size),
                                           fields.boolean("skip_special_tokens") == true);
  return oneLine(Json{{"prompt", text}});
}

} // namespace ingot::openai
