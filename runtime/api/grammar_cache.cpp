#include "runtime/api/grammar_cache.h"

#include "runtime/api/boundary.h"
#include "runtime/support/text_format.h"

namespace ingot::capi {
namespace {

using grammar::Grammar;
using grammar::Pattern;

/// Equal only for patterns that compile alike.
std::string keyOf(const Pattern &pattern) {
  std::string key =
      fmt::format("({} {} {} {} {}", static_cast<int>(pattern.kind), pattern.least,
                  pattern.most ? int64_t{*pattern.most} : -1, pattern.text.size(), pattern.text);
  for (const Pattern &part : pattern.parts)
    key += keyOf(part);
  return key + ')';
}

} // namespace

std::shared_ptr<const Grammar> GrammarCache::get(const Pattern &pattern) const {
  std::string key = keyOf(pattern);
  if (std::shared_ptr<const Grammar> known = findOrMakeRoom(key))
    return known;

  // Without the lock, so that a slow schema holds up no other.
  auto compiled = std::make_shared<const Grammar>(pattern, vocabulary_);
  const size_t bytes = key.size() + compiled->bytes();

  const std::lock_guard lock(mutex_);
  Entry &entry = entries_[std::move(key)];
  if (std::shared_ptr<const Grammar> twin = entry.grammar.lock())
    return twin;
  entry = {compiled, bytes};
  latest_ = compiled;
  return compiled;
}

std::shared_ptr<const Grammar> GrammarCache::findOrMakeRoom(const std::string &key) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end())
    if (std::shared_ptr<const Grammar> known = found->second.grammar.lock())
      return known;

  latest_.reset();
  std::erase_if(entries_, [](const auto &entry) { return entry.second.grammar.expired(); });
  size_t bytes = 0;
  for (const auto &entry : entries_)
    bytes += entry.second.bytes;
  if (bytes > mostBytes_)
    throw QueueFull(fmt::format(
        "the queue is full: the schemas of unfinished requests take {}. Try again soon.",
        formatBytes(bytes)));
  return nullptr;
}

} // namespace ingot::capi
