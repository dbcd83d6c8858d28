#pragma once

#include "runtime/jinja/budget.h"
#include "runtime/jinja/value.h"

#include <functional>
#include <optional>

/// The values that change during a rendering. None is thread-safe.
namespace ingot::jinja {

/// Makes an object that the rendering owns.
template <typename T, typename... Args>
T *makeObject(Args &&...args) {
  auto object = std::make_shared<T>(std::forward<Args>(args)...);
  Budget::keep(object, sizeof(T));
  return object.get();
}

/// Values by name.
class Bindings {
public:
  /// Null if absent. Valid until the next set().
  const Value *find(std::string_view name) const;
  void set(const Value &name, Value value);

private:
  size_t placeOf(std::string_view name) const;

  Entries entries_;
  Budget::Memory memory_;
};

class Namespace final : public Object {
public:
  const char *typeName() const override { return "Namespace"; }
  Value attribute(std::string_view name) override;
  void set(const Value &name, Value value);

private:
  Bindings bindings_;
};

/// The variable `loop`, and the position of its for statement.
class Loop final : public Object {
public:
  struct Source {
    /// Has items().
    Value sequence;
    /// Optional. Each item is tested as late as can be, since the body may change the outcome.
    std::function<bool(const Value &)> accepts;
    /// For a recursive loop: renders it again over another value.
    std::function<Value(const Value &)> recurse;
  };

  Loop(Source source, int64_t depth);

  /// The next item, if there is one.
  std::optional<Value> advance();

  /// Lets go of the source, whose functions refer to the running statement.
  void close();

  const char *typeName() const override { return "LoopContext"; }
  Value attribute(std::string_view name) override;
  bool isCallable() const override { return true; }
  Value call(Arguments arguments) override;

private:
  struct Run {
    Source source;
    size_t tested = 0;
    Items accepted;
    Value lastSeen;
    Budget::Memory memory;
  };

  Run &run() const;
  /// Null if the loop ends before that index.
  const Value *itemAt(size_t index);

  std::unique_ptr<Run> run_;
  int64_t depth_;
  size_t started_ = 0;
};

} // namespace ingot::jinja
