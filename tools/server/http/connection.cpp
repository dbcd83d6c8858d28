#include "tools/server/http/connection.h"

#include "runtime/support/log.h"
#include "runtime/support/text_format.h"
#include "tools/server/http/wire.h"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>

namespace ingot::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using boost::system::error_code;

constexpr uint32_t kHeadBytes = 32 << 10;
/// Bounds a chunk's head too, and the requests that a client sends ahead.
constexpr size_t kInputBytes = 64 << 10;
/// A stream's client that falls this far behind is dropped.
constexpr size_t kBacklogBytes = 64 << 20;
constexpr double kSurplusSeconds = 2;

/// Reads a request, writes its response and starts again. While it owes a response it watches the
/// socket, so that it notices at once when the client leaves.
class Session final : public Connection, public std::enable_shared_from_this<Session> {
public:
  Session(tcp::socket socket, Site &site, double patienceSeconds)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), site_(site),
        patienceSeconds_(patienceSeconds) {
    socket_.set_option(tcp::no_delay(true));
    socket_.set_option(tcp::socket::keep_alive(true));
    socket_.non_blocking(true);
  }

  void readHead() {
    enter(Phase::Head);
    request_ = {};
    parser_.emplace();
    parser_->header_limit(kHeadBytes);
    parser_->body_limit(site_.limits.bodyBytes);
    beast::http::async_read_header(socket_, input_, *parser_, then(&Session::onHead));
  }

  /// Ends the connection too, as what the client sends next cannot be understood.
  void refuse(int status, const std::string &message) {
    keepAlive_ = false;
    enter(Phase::Answering);
    send(site_.handler.describeFailure(status, message));
  }

  std::optional<Clock::time_point> waitingSince() const override {
    return phase_ == Phase::Answering ? std::nullopt : std::optional(phaseStart_);
  }

  void close() override {
    if (phase_ == Phase::Closed)
      return;
    const auto self = shared_from_this();
    site_.open.erase(self);
    site_.surplus.erase(self);
    if (onAbandoned_)
      asio::post(socket_.get_executor(), std::exchange(onAbandoned_, nullptr));
    enter(Phase::Closed);
    [[maybe_unused]] error_code ignored = socket_.close(ignored);
  }

private:
  enum class Phase { Head, Body, Answering, Lingering, Closed };

  /// Good for one request only, though the handler may keep it longer.
  class OneReply final : public Reply {
  public:
    explicit OneReply(Session &session)
        : session_(session.weak_from_this()), phaseNumber_(session.phaseNumber_) {}

    void send(Response response) override { call(&Session::send, std::move(response)); }
    void startStream(Response head) override { call(&Session::startStream, std::move(head)); }
    void write(std::string_view piece) override { call(&Session::writePiece, piece); }
    void endStream() override { call(&Session::endStream); }
    void onAbandoned(std::function<void()> callback) override {
      call(&Session::setOnAbandoned, std::move(callback));
    }

  private:
    template <typename Method, typename... Args>
    void call(Method method, Args &&...args) {
      const std::shared_ptr<Session> session = session_.lock();
      if (session && session->phaseNumber_ == phaseNumber_ && !session->responseComplete_)
        std::invoke(method, *session, std::forward<Args>(args)...);
    }

    std::weak_ptr<Session> session_;
    uint64_t phaseNumber_;
  };

  /// A completion handler, which is dropped if the phase has changed by then.
  struct Continuation {
    void operator()(error_code error, size_t bytes = 0) const {
      if (session->phaseNumber_ != phaseNumber)
        return;
      try {
        std::invoke(method, *session, error, bytes);
      } catch (...) {
        session->close();
        throw;
      }
    }

    std::shared_ptr<Session> session;
    uint64_t phaseNumber;
    void (Session::*method)(error_code, size_t);
  };

  Continuation then(void (Session::*method)(error_code, size_t)) {
    return {shared_from_this(), phaseNumber_, method};
  }

  void enter(Phase phase) {
    const bool settles = phase_ == Phase::Answering;
    phase_ = phase;
    ++phaseNumber_;
    phaseStart_ = Clock::now();
    responseComplete_ = outputBlocked_ = false;
    [[maybe_unused]] error_code ignored = socket_.cancel(ignored);
    if (phase == Phase::Answering || phase == Phase::Closed)
      stopClock();
    else
      startClock();
    if (settles && site_.onSettled)
      site_.onSettled();
  }

  void startClock() {
    const std::chrono::duration<double> allowed(patienceSeconds_);
    timer_.expires_after(std::chrono::duration_cast<Clock::duration>(allowed));
    timer_.async_wait(then(&Session::onTimer));
  }

  void stopClock() { timer_.expires_at(Clock::time_point::max()); }

  void onTimer(error_code, size_t) {
    if (timer_.expiry() > Clock::now())
      return;
    if (phase_ == Phase::Body || (phase_ == Phase::Head && input_.size() != 0))
      return refuse(408, fmt::format("the request did not arrive within {} s", patienceSeconds_));
    if (phase_ == Phase::Answering)
      log::info("dropped a client that read nothing for {} s", patienceSeconds_);
    close();
  }

  void onHead(error_code error, size_t) {
    const auto &head = parser_->get();
    if (!error || error == beast::http::error::body_limit)
      copyHead();
    if (error)
      return onReadFailure(error);
    keepAlive_ = head.keep_alive() && head.version() >= 11;
    canChunk_ = head.version() >= 11;
    if (!request_.header("transfer-encoding").empty() && !parser_->chunked())
      return refuse(400, "Transfer-Encoding must be chunked, or absent");
    if (std::optional<Response> early = site_.handler.screen(request_)) {
      keepAlive_ = keepAlive_ && parser_->is_done();
      enter(Phase::Answering);
      return send(std::move(*early));
    }
    if (parser_->is_done())
      return onBody({}, 0);
    enter(Phase::Body);
    if (canChunk_ && beast::iequals(head[beast::http::field::expect], "100-continue"))
      queue("HTTP/1.1 100 Continue\r\n\r\n");
    readBody();
  }

  void copyHead() {
    const auto &head = parser_->get();
    request_.method = std::string(head.method_string());
    request_.path = pathOfTarget(head.target());
    for (const auto &field : head) {
      Header &header = request_.headers.emplace_back(
          Header{std::string(field.name_string()), std::string(field.value())});
      for (char &letter : header.name)
        letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
  }

  void readBody() {
    // Beast reads no more at a time than the buffer has room for.
    input_.reserve(std::min(parser_->content_length().value_or(kInputBytes), kInputBytes));
    beast::http::async_read(socket_, input_, *parser_, then(&Session::onBody));
  }

  void onBody(error_code error, size_t) {
    if (error)
      return onReadFailure(error);
    enter(Phase::Answering);
    watch();
    site_.handler.answer(request_, std::move(parser_->get().body()),
                         std::make_shared<OneReply>(*this));
  }

  void onReadFailure(error_code error) {
    using Failure = beast::http::error;
    if (error == Failure::body_limit)
      return refuse(413, fmt::format("the request's body is over the limit of {} (--max-body-size)",
                                     formatBytes(site_.limits.bodyBytes)));
    if (error == Failure::header_limit)
      return refuse(431, fmt::format("the request's headers are over the limit of {}",
                                     formatBytes(kHeadBytes)));
    if (error.category() != error_code(Failure::bad_method).category() ||
        error == Failure::end_of_stream || error == Failure::partial_message)
      return close();
    refuse(400, "the request is not valid HTTP/1.1: " + error.message());
  }

  void watch() { socket_.async_wait(tcp::socket::wait_read, then(&Session::onReadable)); }

  void onReadable(error_code error, size_t) {
    std::array<char, 16 << 10> piece;
    const size_t size = error ? 0 : socket_.read_some(asio::buffer(piece), error);
    if (error && error != asio::error::would_block)
      return close();
    // Once something is lost, no later request could be understood.
    keepAlive_ = keepAlive_ && input_.size() + size <= kInputBytes;
    if (keepAlive_)
      input_.commit(asio::buffer_copy(input_.prepare(size), asio::buffer(piece)));
    watch();
  }

  void setOnAbandoned(std::function<void()> callback) { onAbandoned_ = std::move(callback); }

  void send(Response response) {
    if (response.status != 204)
      response.headers.push_back({"Content-Length", std::to_string(response.body.size())});
    std::string bytes = headOf(response);
    if (request_.method != "HEAD")
      bytes += response.body;
    complete(std::move(bytes));
  }

  void startStream(Response head) {
    if (canChunk_)
      head.headers.push_back({"Transfer-Encoding", "chunked"});
    queue(headOf(head));
  }

  void writePiece(std::string_view piece) {
    if (output_.size() - written_ > kBacklogBytes) {
      log::info("dropped a client that fell {} behind", formatBytes(output_.size() - written_));
      return close();
    }
    if (!piece.empty())
      queue(canChunk_ ? formatChunk(piece) : std::string(piece));
  }

  void endStream() { complete(canChunk_ ? formatChunk("") : ""); }

  std::string headOf(Response &response) {
    site_.handler.finishHead(request_, response);
    keepAlive_ = keepAlive_ && !site_.draining;
    if (!keepAlive_)
      response.headers.push_back({"Connection", "close"});
    return formatHead(response,
                      beast::http::obsolete_reason(beast::http::int_to_status(response.status)));
  }

  void complete(std::string lastBytes) {
    responseComplete_ = true;
    onAbandoned_ = nullptr;
    queue(std::move(lastBytes));
  }

  void queue(std::string bytes) {
    output_ = output_.empty() ? std::move(bytes) : std::move(output_) + bytes;
    if (!outputBlocked_)
      flush();
  }

  void flush() {
    error_code error;
    while (!error && written_ < output_.size())
      written_ += socket_.write_some(asio::buffer(output_) + written_, error);
    if (written_ >= output_.size() / 2)
      output_ = output_.substr(std::exchange(written_, 0));
    if (error == asio::error::would_block) {
      outputBlocked_ = true;
      startClock();
      socket_.async_wait(tcp::socket::wait_write, then(&Session::onWritable));
    } else if (error) {
      close();
    } else if (responseComplete_) {
      output_.shrink_to_fit();
      keepAlive_ ? readHead() : linger();
    }
  }

  void onWritable(error_code, size_t) {
    outputBlocked_ = false;
    if (phase_ == Phase::Answering)
      stopClock();
    flush();
  }

  /// Closing with input unread would reset the connection, and the client could lose the response.
  void linger() {
    enter(Phase::Lingering);
    [[maybe_unused]] error_code ignored = socket_.shutdown(tcp::socket::shutdown_send, ignored);
    watch();
  }

  tcp::socket socket_;
  asio::steady_timer timer_;
  Site &site_;
  double patienceSeconds_;

  Phase phase_ = Phase::Head;
  uint64_t phaseNumber_ = 0;
  Clock::time_point phaseStart_;

  beast::flat_buffer input_{kInputBytes};
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  Request request_;
  bool keepAlive_ = false;
  bool canChunk_ = false;

  std::string output_;
  size_t written_ = 0;
  bool outputBlocked_ = false;
  bool responseComplete_ = false;
  std::function<void()> onAbandoned_;
};

} // namespace

void openConnection(tcp::socket socket, Site &site, bool isSurplus) {
  const auto session = std::make_shared<Session>(
      std::move(socket), site, isSurplus ? kSurplusSeconds : site.limits.clientSeconds);
  (isSurplus ? site.surplus : site.open).insert(session);
  if (isSurplus)
    session->refuse(503, fmt::format("the server has its limit of {} connections. Try again later.",
                                     site.limits.connections));
  else
    session->readHead();
}

} // namespace ingot::http
