#include "tests/runtime/chat/chat_fixture.h"

#include "runtime/support/json.h"
#include "runtime/text/tokenizer_compiler.h"

namespace ingot::test {
namespace {

std::vector<uint8_t> compileIn(const ScratchFolder &folder) {
  Json file = readJsonObject("tests/fixtures/models/llama/tokenizer.json");
  size_t id = file["model"]["vocab"].size();
  for (const char *content : {"<|turn|>", "[TOOL_CALLS]"}) {
    Json token = file["added_tokens"][0];
    token["id"] = id++;
    token["content"] = content;
    file["added_tokens"].push_back(token);
  }
  file["post_processor"] = parseJson(R"({"type": "TemplateProcessing", "pair": [],
      "single": [{"SpecialToken": {"id": "<|begin|>", "type_id": 0}},
                 {"Sequence": {"id": "A", "type_id": 0}}],
      "special_tokens": {"<|begin|>": {"id": "<|begin|>", "ids": [0], "tokens": ["<|begin|>"]}}})",
                                     "the post-processor");
  folder.write("tokenizer.json", file.dump());
  return compileTokenizer(folder.path());
}

} // namespace

ChatTokenizer::ChatTokenizer() : buffer(compileIn(folder)), tokenizer(buffer) {}

const ChatTokenizer &chatTokenizer() {
  static const ChatTokenizer instance;
  return instance;
}

chat::Prompt renderWith(const fb::ChatT &chat, std::string_view request) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Chat::Pack(builder, &chat));
  const auto *packed = flatbuffers::GetRoot<fb::Chat>(builder.GetBufferPointer());
  return chat::ChatFormat(*packed, chatTokenizer().tokenizer).render(request);
}

} // namespace ingot::test
