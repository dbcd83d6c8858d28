#include "runtime/chat/reply_parser.h"

#include "runtime/chat/call_ids.h"
#include "runtime/chat/call_reader.h"

#include <algorithm>
#include <utility>

namespace ingot::chat {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr size_t kNone = std::string_view::npos;

/// What may stand between an opener and an arguments marker: a name, an id marker and an id.
constexpr size_t kLongestCallHead = 256;

std::string_view withoutTrailingBlanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

} // namespace

/// A state is a member function that takes some of `rest_`, or moves to another state, or returns
/// false to wait for more text. It decides nothing that later text could change.
class ReplyParser::Machine {
public:
  Machine(ReplyFormat format, uint64_t idSeed) : format_(std::move(format)), idSeed_(idSeed) {
    if (format_.startsInThinking)
      state_ = &Machine::thinkingStart;
    else if (!format_.thinkingOpener.empty())
      state_ = &Machine::replyStart;
  }

  std::vector<Piece> feed(std::string_view text, bool isLast) {
    ended_ = isLast;
    const std::string input = std::move(waiting_.append(text));
    for (rest_ = input; !rest_.empty() && (this->*state_)();) {
    }
    waiting_ = rest_;
    if (isLast && state_ != &Machine::afterCall) {
      const bool isThinking = state_ == &Machine::thinking;
      abandonCall();
      emit(isThinking ? Piece::Kind::Reasoning : Piece::Kind::Text, std::exchange(held_, {}));
    }
    return std::exchange(pieces_, {});
  }

  uint32_t callCount() const { return calls_; }

private:
  using State = bool (Machine::*)();

  bool replyStart() {
    if (holdBlanks())
      return true;
    if (mayBecome(rest_, format_.thinkingOpener))
      return false;
    if (!skip(format_.thinkingOpener))
      return enter(&Machine::answerStart);
    held_.clear();
    return enter(&Machine::thinkingStart);
  }

  bool thinkingStart() { return dropBlanks() || enter(&Machine::thinking); }

  bool thinking() {
    if (!passUntil(format_.thinkingCloser, Piece::Kind::Reasoning))
      return false;
    held_.clear();
    return enter(&Machine::afterThinking);
  }

  bool afterThinking() { return dropBlanks() || enter(&Machine::answerStart); }

  bool answerStart() {
    if (!mayCall() || !syntax().openerOptional)
      return enter(&Machine::text);
    if (holdBlanks())
      return true;
    const bool isBareCall = rest_[0] == (syntax().inList ? '[' : '{');
    return enter(isBareCall ? &Machine::afterOpener : &Machine::text);
  }

  bool text() {
    if (!mayCall() || syntax().opener.empty()) {
      emit(Piece::Kind::Text, std::exchange(held_, {}).append(take(rest_.size())));
      return true;
    }
    if (!passUntil(syntax().opener, Piece::Kind::Text))
      return false;
    held_ += syntax().opener;
    return enter(&Machine::afterOpener);
  }

  bool afterOpener() {
    if (holdBlanks())
      return true;
    if (!syntax().argumentsMarker.empty())
      return enter(&Machine::callHead);
    inList_ = hold("[");
    return enter(&Machine::beforeJson);
  }

  bool callHead() {
    const std::string &marker = syntax().argumentsMarker;
    const size_t room = kLongestCallHead + marker.size();
    const size_t end = rest_.substr(0, room).find(marker);
    if (end == kNone)
      return (ended_ || rest_.size() >= room) && abandonCall();
    const std::string_view head = rest_.substr(0, end);
    name_ = withoutTrailingBlanks(
        head.substr(0, syntax().idMarker.empty() ? kNone : head.find(syntax().idMarker)));
    if (!isKnownTool(format_, name_))
      return abandonCall();
    held_ += take(end + marker.size());
    return enter(&Machine::beforeJson);
  }

  bool beforeJson() {
    if (holdBlanks())
      return true;
    if (rest_[0] != '{' || !mayCall())
      return abandonCall();
    call_.emplace(format_, name_);
    return enter(&Machine::json);
  }

  bool json() {
    const bool hadStarted = call_->hasStarted();
    const CallReader::Progress progress = call_->read(rest_[0]);
    if (progress == CallReader::Progress::Malformed)
      return abandonCall();
    take(1);
    if (call_->hasStarted() && !hadStarted) {
      held_.clear();
      pieces_.push_back({Piece::Kind::CallStart, call_->name(), calls_,
                         makeCallId(idSeed_ + calls_, syntax().idLength)});
      ++calls_;
    }
    emit(Piece::Kind::CallArguments, call_->takeArguments());
    if (progress == CallReader::Progress::Reading)
      return true;
    call_.reset();
    awaitsCloser_ = !syntax().closer.empty();
    return enter(&Machine::afterCall);
  }

  bool afterCall() {
    if (holdBlanks())
      return true;
    if (inList_ && hold(","))
      return enter(&Machine::beforeJson);
    if (awaitsCloser_ && mayBecome(rest_, syntax().closer))
      return false;
    if (inList_ && skip("]"))
      inList_ = false;
    else if (awaitsCloser_ && skip(syntax().closer))
      awaitsCloser_ = false;
    else
      return enter(&Machine::text);
    held_.clear();
    return true;
  }

  /// What was held for a call becomes text, but for final blanks, which may precede another.
  bool abandonCall() {
    if (call_)
      held_ += call_->unused();
    call_.reset();
    const size_t size = withoutTrailingBlanks(held_).size();
    emit(Piece::Kind::Text, held_.substr(0, size));
    held_.erase(0, size);
    return enter(&Machine::text);
  }

  /// Emits the text before `marker`, and holds the blanks at its end. Returns whether it found and
  /// skipped the marker.
  bool passUntil(std::string_view marker, Piece::Kind kind) {
    size_t end = rest_.find(marker);
    if (end == kNone) {
      end = rest_.size() - std::min(rest_.size(), marker.size());
      while (end < rest_.size() && !mayBecome(rest_.substr(end), marker))
        ++end;
    }
    const std::string_view before = take(end);
    const std::string_view solid = withoutTrailingBlanks(before);
    if (!solid.empty())
      emit(kind, std::exchange(held_, {}).append(solid));
    held_ += before.substr(solid.size());
    return skip(marker);
  }

  /// Whether more text could yet make `start` into `marker`.
  bool mayBecome(std::string_view start, std::string_view marker) const {
    return !ended_ && start.size() < marker.size() && marker.starts_with(start);
  }

  bool mayCall() const {
    return !format_.toolNames.empty() && (calls_ == 0 || !syntax().singleCall);
  }

  const CallSyntax &syntax() const { return format_.calls; }

  bool enter(State state) {
    state_ = state;
    return true;
  }

  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool skip(std::string_view marker) {
    return rest_.starts_with(marker) && !take(marker.size()).empty();
  }

  bool hold(std::string_view marker) { return skip(marker) && !held_.append(marker).empty(); }
  bool dropBlanks() { return !take(rest_.find_first_not_of(kBlanks)).empty(); }
  bool holdBlanks() { return hold(rest_.substr(0, rest_.find_first_not_of(kBlanks))); }

  void emit(Piece::Kind kind, std::string_view text) {
    if (text.empty())
      return;
    if (pieces_.empty() || pieces_.back().kind != kind)
      pieces_.push_back({kind, "", kind == Piece::Kind::CallArguments ? calls_ - 1 : 0, ""});
    pieces_.back().text += text;
  }

  const ReplyFormat format_;
  const uint64_t idSeed_;
  State state_ = &Machine::answerStart;
  bool ended_ = false;

  /// The text that no state has taken: `rest_` during feed(), and `waiting_` between two.
  std::string_view rest_;
  std::string waiting_;
  /// Taken, but it belongs to a marker or a call if one follows, and is text if not.
  std::string held_;

  std::optional<CallReader> call_;
  std::string name_;
  bool inList_ = false;
  bool awaitsCloser_ = false;
  uint32_t calls_ = 0;
  std::vector<Piece> pieces_;
};

ReplyParser::ReplyParser(ReplyFormat format, uint64_t idSeed)
    : machine_(std::make_unique<Machine>(std::move(format), idSeed)) {}
ReplyParser::ReplyParser(ReplyParser &&) noexcept = default;
ReplyParser &ReplyParser::operator=(ReplyParser &&) noexcept = default;
ReplyParser::~ReplyParser() = default;

std::vector<Piece> ReplyParser::push(std::string_view text) { return machine_->feed(text, false); }
std::vector<Piece> ReplyParser::finish() { return machine_->feed("", true); }
uint32_t ReplyParser::callCount() const { return machine_->callCount(); }

} // namespace ingot::chat
