#include "runtime/jinja/objects.h"

#include "runtime/jinja/builtins.h"
#include "runtime/support/error.h"

namespace ingot::jinja {

size_t Bindings::placeOf(std::string_view name) const {
  size_t place = 0;
  while (place < entries_.size() && entries_[place].key.string() != name)
    ++place;
  Budget::spend(place * (16 + name.size()) / 512);
  return place;
}

const Value *Bindings::find(std::string_view name) const {
  const size_t place = placeOf(name);
  return place < entries_.size() ? &entries_[place].value : nullptr;
}

void Bindings::set(const Value &name, Value value) {
  if (const size_t place = placeOf(name.string()); place < entries_.size()) {
    entries_[place].value = std::move(value);
    return;
  }
  memory_.add(sizeof(Entry));
  entries_.push_back({name, std::move(value)});
}

Value Namespace::attribute(std::string_view name) {
  const Value *found = bindings_.find(name);
  return found ? *found : Object::attribute(name);
}

void Namespace::set(const Value &name, Value value) {
  if (name.string().starts_with('_'))
    refuse("a namespace cannot hold '{}', which starts with an underscore", name.string());
  bindings_.set(name, std::move(value));
}

Loop::Loop(Source source, int64_t depth) : run_(std::make_unique<Run>()), depth_(depth) {
  run_->source = std::move(source);
}

void Loop::close() { run_.reset(); }

Loop::Run &Loop::run() const {
  if (!run_)
    refuse("'loop' is used after its loop has ended");
  return *run_;
}

const Value *Loop::itemAt(size_t index) {
  Run &state = run();
  const Items &all = state.source.sequence.items();
  if (!state.source.accepts)
    return index < all.size() ? &all[index] : nullptr;
  while (index >= state.accepted.size() && state.tested < all.size()) {
    const Value &item = all[state.tested++];
    if (state.source.accepts(item)) {
      state.memory.add(sizeof(Value));
      state.accepted.push_back(item);
    }
  }
  return index < state.accepted.size() ? &state.accepted[index] : nullptr;
}

std::optional<Value> Loop::advance() {
  const Value *item = itemAt(started_);
  if (!item)
    return std::nullopt;
  ++started_;
  return *item;
}

Value Loop::attribute(std::string_view name) {
  static constexpr Builtin kMethods[] = {
      {"cycle", "*",
       [](const Call &call) {
         const size_t count = call.arguments.positional.size();
         if (count == 0)
           refuse("loop.cycle needs items");
         return call[(static_cast<Loop &>(call.self.object()).started_ - 1) % count];
       }},
      {"changed", "*",
       [](const Call &call) -> Value {
         const Value seen = call.arguments.positional;
         return std::exchange(static_cast<Loop &>(call.self.object()).run().lastSeen, seen) != seen;
       }},
  };
  if (name == "index" || name == "index0")
    return name == "index" ? started_ : started_ - 1;
  if (name == "depth" || name == "depth0")
    return name == "depth" ? depth_ + 1 : depth_;
  if (name == "first")
    return started_ == 1;
  if (name == "last")
    return itemAt(started_) == nullptr;
  if (name == "previtem" || name == "nextitem") {
    const bool isNext = name == "nextitem";
    const Value *item = isNext || started_ > 1 ? itemAt(isNext ? started_ : started_ - 2) : nullptr;
    return item ? *item : Value::undefined(fmt::format("there is no loop.{}", name));
  }
  if (name == "length" || name == "revindex" || name == "revindex0") {
    itemAt(SIZE_MAX);
    const size_t length =
        run().source.accepts ? run().accepted.size() : run().source.sequence.items().size();
    return name == "length" ? length : length - started_ + (name == "revindex" ? 1 : 0);
  }
  const Builtin *method = findIn(kMethods, name);
  return method ? Value::function(*method, this) : Object::attribute(name);
}

Value Loop::call(Arguments arguments) {
  if (!run().source.recurse || arguments.positional.size() != 1)
    refuse("only a loop marked 'recursive' can be called, and with one argument");
  return run().source.recurse(arguments.positional[0]);
}

} // namespace ingot::jinja
