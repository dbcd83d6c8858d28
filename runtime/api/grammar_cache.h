#pragma once

#include "runtime/grammar/grammar.h"

#include <map>
#include <mutex>

namespace ingot::capi {

/// The grammars that unfinished requests use, and the last one compiled. A short schema can compile
/// to tens of megabytes, so requests share them, and their sum is bounded. Thread-safe.
class GrammarCache {
public:
  /// The tokenizer must outlive it, and it must outlive its grammars.
  explicit GrammarCache(const Tokenizer &tokenizer, size_t mostBytes = size_t{512} << 20)
      : vocabulary_(tokenizer), mostBytes_(mostBytes) {}

  const grammar::Vocabulary &vocabulary() const { return vocabulary_; }

  /// Refuses a pattern that does not compile. Throws QueueFull for a new one while those in use
  /// take more than `mostBytes`.
  std::shared_ptr<const grammar::Grammar> get(const grammar::Pattern &pattern) const;

private:
  struct Entry {
    std::weak_ptr<const grammar::Grammar> grammar;
    size_t bytes = 0;
  };

  /// Null if it has to be compiled, and there is room for it.
  std::shared_ptr<const grammar::Grammar> findOrMakeRoom(const std::string &key) const;

  grammar::Vocabulary vocabulary_;
  size_t mostBytes_;

  mutable std::mutex mutex_;
  mutable std::map<std::string, Entry> entries_;
  /// Clients send one schema again and again.
  mutable std::shared_ptr<const grammar::Grammar> latest_;
};

} // namespace ingot::capi
