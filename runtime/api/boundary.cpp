#include "runtime/api/boundary.h"

#include "runtime/text/unicode.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace ingot::capi {
namespace {

static_assert(static_cast<int>(ErrorKind::Machine) == INGOT_MACHINE_FAILED &&
              static_cast<int>(ErrorKind::Usage) == INGOT_WRONG_USAGE &&
              static_cast<int>(ErrorKind::Refused) == INGOT_REFUSED &&
              static_cast<int>(ErrorKind::DoesNotFit) == INGOT_DOES_NOT_FIT);

/// In arrays, so that reporting a lack of memory needs none.
struct LastError {
  ingot_error error;
  std::array<char, 2048> message;
  std::array<char, 256> field;
};

thread_local LastError lastError = {{sizeof(ingot_error), INGOT_OK, "", ""}, {}, {}};

/// Messages quote paths and input, which may be any bytes of any length.
const char *storeAsUtf8(std::string_view source, std::span<char> buffer) {
  size_t size = 0;
  while (!source.empty()) {
    const text::Utf8Sequence next = text::firstSequence(source);
    const std::string_view character = next.state == text::Utf8Sequence::State::Valid
                                           ? source.substr(0, next.size)
                                           : "\xef\xbf\xbd";
    if (size + character.size() >= buffer.size())
      break;
    size += character.copy(&buffer[size], character.size());
    source.remove_prefix(next.size);
  }
  buffer[size] = '\0';
  return buffer.data();
}

const ingot_error &record(ingot_status status, const char *message, const char *field = "") {
  return lastError.error = {sizeof(ingot_error), status, storeAsUtf8(message, lastError.message),
                            storeAsUtf8(field, lastError.field)};
}

} // namespace

const ingot_error &recordCurrentException() noexcept {
  try {
    throw;
  } catch (const FieldError &error) {
    return record(static_cast<ingot_status>(error.kind()), error.what(), error.field());
  } catch (const Error &error) {
    return record(static_cast<ingot_status>(error.kind()), error.what());
  } catch (const QueueFull &error) {
    return record(INGOT_QUEUE_FULL, error.what());
  } catch (const std::bad_alloc &) {
    return record(INGOT_MACHINE_FAILED, "out of memory. Free some, or raise the process's limit.");
  } catch (const std::exception &error) {
    return record(INGOT_MACHINE_FAILED, error.what());
  } catch (...) {
    return record(INGOT_MACHINE_FAILED, "a callback threw an exception");
  }
}

std::string leadingField(std::string_view message, std::string_view fallback) {
  constexpr auto kFields = std::to_array<std::string_view>(
      {"add_generation_prompt", "chat_template_kwargs", "continue_final_message", "documents",
       "logit_bias", "logprobs", "max_tokens", "messages", "min_p", "min_tokens",
       "parallel_tool_calls", "prompt_logprobs", "repetition_penalty", "stop_token_ids",
       "temperature", "tool_choice", "tools", "top_k", "top_p"});
  const std::string_view word = message.substr(0, message.find_first_of(" :"));
  const std::string_view root = word.substr(0, word.find_first_of("[."));
  return std::string(std::ranges::count(kFields, root) != 0 ? word : fallback);
}

std::string_view textOf(ingot_string text, const char *name) {
  const std::span<const char> bytes = arrayOf(text.data, text.size, name);
  const std::string_view view(bytes.data(), bytes.size());
  if (const size_t valid = text::validUtf8Prefix(view); valid != view.size())
    refuseField(name, "is not valid UTF-8, from byte {}", valid);
  return view;
}

void checkStructSize(size_t size, const char *name) {
  constexpr size_t kLargest = 4096;
  if (size < sizeof(size_t) || size > kLargest || size % alignof(size_t) != 0)
    failField(ErrorKind::Usage, fmt::format("{}.size", name),
              "is {}. Zero the struct, and set its size to its sizeof.", size);
}

void copyStruct(const void *given, void *known, size_t knownSize, const char *name) {
  size_t size = 0;
  std::memcpy(&size, given, sizeof size);
  checkStructSize(size, name);
  const std::span bytes(static_cast<const char *>(given), size);
  const size_t shared = std::min(size, knownSize);
  if (std::ranges::any_of(bytes.subspan(shared), [](char byte) { return byte != 0; }))
    failField(ErrorKind::Usage, name, "sets a field that libingot {} does not know. Upgrade it.",
              ingot_version());
  std::memcpy(known, given, shared);
}

} // namespace ingot::capi

const ingot_error *ingot_last_error(void) { return &ingot::capi::lastError.error; }
