#include "compiler/checkpoint/pickle.h"

#include "runtime/support/text_format.h"

namespace ingot {
namespace {

using Kind = PickleValue::Kind;

/// A tensor takes about 30.
constexpr size_t kMaxOpcodes = 4'000'000;
constexpr size_t kLongestGlobalPart = 200;
constexpr uint64_t kHighestProtocol = 5;

/// Named as in Python's pickletools.
enum class Opcode : uint8_t {
  Mark = '(',
  EmptyTuple = ')',
  Stop = '.',
  BinBytes = 'B',
  ShortBinBytes = 'C',
  BinFloat = 'G',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  None = 'N',
  BinPersId = 'Q',
  Reduce = 'R',
  BinString = 'T',
  ShortBinString = 'U',
  BinUnicode = 'X',
  EmptyList = ']',
  Append = 'a',
  Build = 'b',
  Global = 'c',
  Appends = 'e',
  BinGet = 'h',
  Inst = 'i',
  LongBinGet = 'j',
  BinPut = 'q',
  LongBinPut = 'r',
  SetItem = 's',
  Tuple = 't',
  SetItems = 'u',
  EmptyDict = '}',
  Proto = 0x80,
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  NewTrue = 0x88,
  NewFalse = 0x89,
  Long1 = 0x8a,
  ShortBinUnicode = 0x8c,
  StackGlobal = 0x93,
  Memoize = 0x94,
  Frame = 0x95,
};

} // namespace

/// Python's unpickler, with a note in place of each import and call.
class Pickle::Machine {
public:
  Machine(Pickle &pickle, ByteReader &reader, const GlobalFilter &isAllowed)
      : pickle_(pickle), reader_(reader), isAllowed_(isAllowed) {}

  const PickleValue *run() {
    for (size_t count = 0; count < kMaxOpcodes; ++count) {
      const auto opcode = static_cast<Opcode>(reader_.number(1));
      if (opcode == Opcode::Stop)
        return pop();
      execute(opcode);
    }
    refuse("{}: the pickle has more than {} opcodes. Save the model in shards.", reader_.file(),
           kMaxOpcodes);
  }

private:
  using Items = std::vector<PickleValue *>;

  void execute(Opcode opcode) {
    switch (opcode) {
    case Opcode::Proto:
      return require(reader_.number(1) <= kHighestProtocol, "names an unknown protocol");
    case Opcode::Frame:
      return void(reader_.take(8));
    case Opcode::Mark:
      return marks_.push_back(stack_.size());

    case Opcode::None:
      return push({Kind::None});
    case Opcode::NewTrue:
    case Opcode::NewFalse:
      return push({Kind::Integer, opcode == Opcode::NewTrue ? 1 : 0});
    case Opcode::BinInt1:
    case Opcode::BinInt2:
      return push(
          {Kind::Integer, static_cast<int64_t>(reader_.number(opcode == Opcode::BinInt1 ? 1 : 2))});
    case Opcode::BinInt:
      return pushSigned(4);
    case Opcode::Long1:
      return pushSigned(reader_.number(1));
    case Opcode::BinFloat:
      return pushText(Kind::Opaque, 8);
    case Opcode::ShortBinBytes:
      return pushText(Kind::Opaque, reader_.number(1));
    case Opcode::BinBytes:
      return pushText(Kind::Opaque, reader_.number(4));
    case Opcode::ShortBinString:
    case Opcode::ShortBinUnicode:
      return pushText(Kind::String, reader_.number(1));
    case Opcode::BinString:
    case Opcode::BinUnicode:
      return pushText(Kind::String, reader_.number(4));

    case Opcode::EmptyTuple:
      return push({Kind::Tuple});
    case Opcode::Tuple1:
      return pushItems(Kind::Tuple, pop(1));
    case Opcode::Tuple2:
      return pushItems(Kind::Tuple, pop(2));
    case Opcode::Tuple3:
      return pushItems(Kind::Tuple, pop(3));
    case Opcode::Tuple:
      return pushItems(Kind::Tuple, popToMark());
    case Opcode::EmptyList:
      return push({Kind::List});
    case Opcode::Append:
      return extend(Kind::List, pop(1));
    case Opcode::Appends:
      return extend(Kind::List, popToMark());
    case Opcode::EmptyDict:
      return push({Kind::Dict});
    case Opcode::SetItem:
      return extend(Kind::Dict, pop(2));
    case Opcode::SetItems:
      return extend(Kind::Dict, popToMark());

    case Opcode::BinPut:
      return remember(reader_.number(1));
    case Opcode::LongBinPut:
      return remember(reader_.number(4));
    case Opcode::Memoize:
      return remember(memo_.size());
    case Opcode::BinGet:
      return recall(reader_.number(1));
    case Opcode::LongBinGet:
      return recall(reader_.number(4));

    case Opcode::Global:
    case Opcode::Inst: {
      const std::string_view module = line();
      pushGlobal(module, line());
      return require(opcode == Opcode::Global, "makes an instance");
    }
    case Opcode::StackGlobal: {
      const Items parts = pop(2);
      require(parts[0]->kind == Kind::String && parts[1]->kind == Kind::String,
              "names a global with something other than strings");
      return pushGlobal(parts[0]->text, parts[1]->text);
    }
    case Opcode::Reduce:
      return pushCall(pop(2));
    case Opcode::Build: // A state dict's attributes, such as _metadata, say nothing of weights.
      pop();
      return require(top().kind == Kind::Dict, "sets the state of something other than a dict");
    case Opcode::BinPersId:
      return pushItems(Kind::PersistentId, pop(1));
    default:
      require(false, fmt::format("has the opcode {:#04x}, which no saved state dict needs",
                                 static_cast<int>(opcode)));
    }
  }

  void require(bool holds, std::string_view fault) const {
    if (!holds)
      refuse("{}: the pickle {}, at offset {}. Download it again, or use a safetensors release.",
             reader_.file(), fault, reader_.position());
  }

  void push(PickleValue value) {
    stack_.push_back(&pickle_.values_.emplace_back(std::move(value)));
  }
  void pushText(Kind kind, uint64_t bytes) { push({kind, 0, asText(reader_.take(bytes))}); }
  void pushItems(Kind kind, Items items) { push({kind, 0, {}, std::move(items)}); }

  void pushSigned(size_t bytes) {
    if (bytes > 8)
      return pushText(Kind::Opaque, bytes);
    const uint64_t sign = bytes == 0 ? 0 : uint64_t{1} << (8 * bytes - 1);
    push({Kind::Integer, static_cast<int64_t>((reader_.number(bytes) ^ sign) - sign)});
  }

  std::string_view line() {
    const size_t length = asText(reader_.rest()).find('\n');
    require(length != std::string_view::npos, "ends within the name of a global");
    return asText(reader_.take(length + 1)).substr(0, length);
  }

  void pushGlobal(std::string_view module, std::string_view name) {
    const std::string full = fmt::format("{}.{}", module.substr(0, kLongestGlobalPart),
                                         name.substr(0, kLongestGlobalPart));
    if (!isAllowed_(full))
      refuse("{}: the pickle names the global {}, which is no part of a plain state dict. Ingot "
             "runs no code from a checkpoint. Use a safetensors release, or save only the model's "
             "state_dict().",
             reader_.file(), printable(full));
    push({Kind::Global, 0, *pickle_.globals_.insert(full).first});
  }

  void pushCall(Items call) {
    require(call[0]->kind == Kind::Global && call[1]->kind == Kind::Tuple,
            "calls something other than a global with a tuple");
    if (call[0]->text != "collections.OrderedDict")
      return pushItems(Kind::Call, std::move(call));
    require(call[1]->items.empty(), "passes arguments to OrderedDict");
    push({Kind::Dict});
  }

  /// How many values lie above the latest mark.
  size_t depth() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  PickleValue &top() const {
    require(depth() > 0, "uses an empty stack");
    return *stack_.back();
  }

  Items pop(size_t count) {
    require(depth() >= count, "uses an empty stack");
    Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  PickleValue *pop() { return pop(1).front(); }

  Items popToMark() {
    require(!marks_.empty(), "lacks a mark");
    Items items = pop(depth());
    marks_.pop_back();
    return items;
  }

  void extend(Kind kind, const Items &items) {
    PickleValue &container = top();
    require(container.kind == kind, "adds items to the wrong kind of value");
    require(kind != Kind::Dict || items.size() % 2 == 0, "has a key without a value");
    container.items.insert(container.items.end(), items.begin(), items.end());
  }

  void remember(uint64_t slot) {
    require(slot < kMaxOpcodes, "has a memo index beyond any real one");
    if (slot >= memo_.size())
      memo_.resize(slot + 1);
    memo_[slot] = &top();
  }

  void recall(uint64_t slot) {
    require(slot < memo_.size() && memo_[slot] != nullptr, "recalls a value that it never stored");
    stack_.push_back(memo_[slot]);
  }

  Pickle &pickle_;
  ByteReader &reader_;
  const GlobalFilter &isAllowed_;
  Items stack_;
  Items memo_;
  std::vector<size_t> marks_;
};

Pickle::Pickle(ByteReader &reader, const GlobalFilter &isAllowed)
    : root_(Machine(*this, reader, isAllowed).run()) {}

const PickleValue *findItem(const PickleValue &dict, std::string_view key) {
  // From the end, as a later item replaces an earlier one.
  for (size_t end = dict.kind == Kind::Dict ? dict.items.size() : 0; end > 0; end -= 2)
    if (dict.items[end - 2]->kind == Kind::String && dict.items[end - 2]->text == key)
      return dict.items[end - 1];
  return nullptr;
}

} // namespace ingot
