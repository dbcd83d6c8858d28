#include "runtime/chat/call_ids.h"

#include <random>

namespace ingot::chat {
namespace {

constexpr std::string_view kAlphabet =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

} // namespace

std::string makeCallId(uint64_t seed, uint32_t length) {
  constexpr uint32_t kUsualLength = 24;
  if (length == 0)
    return "call_" + makeCallId(seed, kUsualLength);
  std::mt19937_64 random(seed);
  std::string id(length, '0');
  for (char &c : id)
    c = kAlphabet[random() % kAlphabet.size()];
  return id;
}

std::string fitCallId(std::string_view id, uint32_t length) {
  if (length == 0 || (id.size() == length && id.find_first_not_of(kAlphabet) == id.npos))
    return std::string(id);
  return makeCallId(std::hash<std::string_view>()(id), length);
}

} // namespace ingot::chat
