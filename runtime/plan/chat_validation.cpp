#include "runtime/plan/chat_validation.h"

#include "runtime/plan/place.h"

#include <limits>

namespace ingot {
namespace {

using validation::Place;

constexpr uint64_t kMaxMarkerBytes = 64;
constexpr uint64_t kMaxIdLength = 64;

/// The reply parser cuts text where a marker's first bytes match, so markers are ASCII.
void checkMarker(const Place &at, const char *field, const flatbuffers::String *marker,
                 bool isRequired) {
  at.range(fmt::format("{}.length", field).c_str(), view(marker).size(), isRequired ? 1 : 0,
           kMaxMarkerBytes);
  for (const char c : view(marker))
    if ((c < ' ' || c > '~') && c != '\n')
      at.reject(field, fmt::format("text with the byte {:#04x}", static_cast<uint8_t>(c)),
                "not printable ASCII");
}

void checkTools(const Place &at, const fb::ToolConvention &tools) {
  checkMarker(at, "opener", tools.opener(), true);
  checkMarker(at, "closer", tools.closer(), false);
  checkMarker(at, "arguments_marker", tools.arguments_marker(), false);
  checkMarker(at, "arguments_key", tools.arguments_key(), view(tools.arguments_marker()).empty());
  checkMarker(at, "id_marker", tools.id_marker(), false);
  checkMarker(at, "padding", tools.padding(), false);
  at.range("id_length", tools.id_length(), 0, kMaxIdLength);
}

void checkChat(const Place &at, const fb::Chat &chat) {
  if (chat.tools())
    checkTools({&at, "tools"}, *chat.tools());
  if (const fb::Thinking *thinking = chat.thinking()) {
    checkMarker({&at, "thinking"}, "opener", thinking->opener(), true);
    checkMarker({&at, "thinking"}, "closer", thinking->closer(), true);
  }
}

void checkSampling(const Place &at, const fb::SamplingDefaults &defaults) {
  constexpr float kTiniest = std::numeric_limits<float>::denorm_min();
  constexpr float kLargest = std::numeric_limits<float>::max();
  const auto check = [&](const char *field, flatbuffers::Optional<float> value, float least,
                         float most, const char *why) {
    const bool isWithin = !value || (*value >= least && *value <= most);
    if (!isWithin)
      at.reject(field, *value, why);
  };
  check("temperature", defaults.temperature(), 0, kLargest, "not a number from 0 up");
  check("top_p", defaults.top_p(), kTiniest, 1, "not above 0 and at most 1");
  check("min_p", defaults.min_p(), 0, 1, "not from 0 to 1");
  check("repetition_penalty", defaults.repetition_penalty(), kTiniest, kLargest,
        "not a number above 0");
  at.range("top_k", defaults.top_k().value_or(0), 0, INT32_MAX);
  at.range("max_new_tokens", defaults.max_new_tokens().value_or(1), 1, INT32_MAX);
}

} // namespace

void validateChatAndSampling(const fb::Plan &plan) {
  const Place root;
  if (plan.chat() && !plan.tokenizer_segment())
    root.reject("tokenizer_segment", "absent", "but the chat template needs one");
  if (plan.chat())
    checkChat({&root, "chat"}, *plan.chat());
  if (plan.sampling())
    checkSampling({&root, "sampling"}, *plan.sampling());
}

} // namespace ingot
