#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::jinja {

struct Builtin;
class Object;
class Value;
struct Entry;
using Items = std::vector<Value>;
using Entries = std::vector<Entry>;

/// A Python value as a sandboxed template sees it. All but an Object are immutable: copies share
/// their content, and are thread-safe.
class Value {
public:
  enum class Kind : uint8_t {
    Undefined,
    None,
    Boolean,
    Integer,
    Float,
    String,
    List,
    Tuple,
    Generator, ///< What `map` and `select` give: always true, with no length and no indices.
    Dict,
    Function,
    Object,
  };

  /// None.
  Value();
  template <std::integral T>
  Value(T number)
      : Value(std::same_as<T, bool> ? Kind::Boolean : Kind::Integer, static_cast<int64_t>(number)) {
  }
  Value(double number);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char *text);
  Value(Items items, Kind kind = Kind::List);
  /// A repeated key keeps its first place and its last value.
  Value(Entries entries);
  Value(Object *object);

  Value(const Value &);
  Value(Value &&) noexcept;
  Value &operator=(const Value &);
  Value &operator=(Value &&) noexcept;
  ~Value();

  /// `reason` is the error that using it gives.
  static Value undefined(std::string reason);
  /// A string that `safe` or `escape` made. Adding a plain string to it escapes that one.
  static Value markup(std::string text);
  /// An integer beyond 64 bits. It prints exactly, and computes as a float.
  static Value hugeInteger(double nearest, std::string digits);
  static Value function(const Builtin &builtin, const Value &self);

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool isWhole() const { return is(Kind::Boolean) || is(Kind::Integer); }
  bool isNumber() const { return isWhole() || is(Kind::Float); }
  bool isListOrTuple() const { return is(Kind::List) || is(Kind::Tuple); }
  bool isMarkup() const { return is(Kind::String) && integer_ != 0; }
  bool isTrue() const;

  /// Each of these refuses a value of another kind.
  int64_t integer() const;
  double number() const;
  const std::string &string() const;
  const Items &items() const;
  const Entries &entries() const;
  Object &object() const;

  /// Null if this dict lacks the key.
  const Value *find(const Value &key) const;
  const Value *findName(std::string_view key) const;

  /// For a Function.
  const Builtin &builtin() const { return *builtin_; }
  const Value &self() const;

  /// For a Float: the digits of a hugeInteger, else nothing.
  std::string_view exactDigits() const;

  /// Python's name for the type.
  const char *typeName() const;

  /// Refuses an undefined value with its reason.
  const Value &defined() const;
  /// Refuses what Python cannot hash.
  const Value &asKey() const;
  [[noreturn]] void refuseAs(const char *expected) const;

private:
  struct Content;
  struct Text;
  struct Sequence;
  struct Dict;

  Value(Kind kind, int64_t integer);
  const std::string &text() const;
  uint32_t depth() const;

  Kind kind_;
  union {
    int64_t integer_;
    double float_;
    const Builtin *builtin_;
    Object *object_;
  };
  std::shared_ptr<const Content> content_;
};

using Kind = Value::Kind;

struct Entry {
  Value key;
  Value value;
};

/// Python's ==.
bool operator==(const Value &left, const Value &right);

struct Arguments {
  Items positional;
  Entries named;
};

/// A namespace, a loop or a macro. The rendering owns it: see Budget::keep.
class Object {
public:
  virtual ~Object() = default;
  virtual const char *typeName() const = 0;
  virtual Value attribute(std::string_view name);
  virtual bool isCallable() const { return false; }
  virtual Value call(Arguments arguments);
};

/// What looking for an attribute that is not there gives.
Value missingAttribute(const char *typeName, std::string_view name);

} // namespace ingot::jinja
