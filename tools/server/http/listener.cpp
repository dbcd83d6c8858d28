#include "tools/server/http/listener.h"

#include "runtime/support/error.h"
#include "runtime/support/log.h"
#include "tools/server/http/connection.h"

#include <boost/asio/io_context.hpp>

#include <sys/resource.h>

#include <algorithm>

namespace ingot::http {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

/// The usual soft limit on open files, 1024, is too low for a server.
size_t connectionsThatFit(size_t wanted) {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (::setrlimit(RLIMIT_NOFILE, &files) != 0)
    ::getrlimit(RLIMIT_NOFILE, &files);
  // The rest are for drivers, and for the connections that are being turned away.
  const size_t possible = files.rlim_cur / 4 * 3;
  if (possible < wanted)
    log::warn("taking at most {} connections, as this process may open only {} files", possible,
              files.rlim_cur);
  return std::min(wanted, possible);
}

tcp::acceptor listenOn(boost::asio::io_context &context, const std::string &host, uint16_t port) {
  error_code error;
  const auto found = tcp::resolver(context).resolve(
      host, std::to_string(port), tcp::resolver::passive | tcp::resolver::numeric_service, error);
  if (error)
    fail(ErrorKind::Usage, "--host is '{}', which gives no address: {}", host, error.message());
  // Clients of "localhost" try 127.0.0.1 more often than ::1.
  const auto v4 = std::find_if(found.begin(), found.end(), [](const auto &entry) {
    return entry.endpoint().address().is_v4();
  });
  try {
    return {context, (v4 == found.end() ? found.begin() : v4)->endpoint()};
  } catch (const boost::system::system_error &failure) {
    fail(ErrorKind::Machine, "cannot listen on port {} of {}: {}. Choose another --port or --host.",
         port, host, failure.code().message());
  }
}

} // namespace

class Listener::Acceptor {
public:
  Acceptor(EventLoop &loop, Handler &handler, tcp::acceptor socket, const Limits &limits)
      : loop_(loop), socket_(std::move(socket)), site_{handler, limits} {
    site_.limits.connections = connectionsThatFit(limits.connections);
    accept();
  }

  std::string url() const {
    const tcp::endpoint own = socket_.local_endpoint();
    const std::string host = own.address().to_string();
    return fmt::format("http://{}:{}", own.address().is_v6() ? '[' + host + ']' : host, own.port());
  }

  void drain(std::function<void()> done) {
    site_.draining = true;
    site_.onSettled = [this, done = std::move(done)] {
      if (std::ranges::all_of(site_.open,
                              [](const auto &each) { return each->waitingSince().has_value(); }))
        done();
    };
    site_.onSettled();
  }

private:
  void accept() {
    socket_.async_accept([this](error_code error, tcp::socket client) {
      if (error) {
        log::debug("cannot accept a connection: {}", error.message());
        // Most likely no file is left, and trying again at once would spin.
        return loop_.postAfter(100ms, [this] { accept(); });
      }
      accept();
      const bool isSurplus = site_.open.size() >= site_.limits.connections && !evictOne();
      openConnection(std::move(client), site_, isSurplus);
    });
  }

  /// Closes the connection that has kept the server waiting longest, so that silent clients cannot
  /// lock out the others. One that has only just begun to wait is about to speak.
  bool evictOne() {
    Connection::Clock::time_point earliest = Connection::Clock::now() - 1s;
    std::shared_ptr<Connection> victim;
    for (const std::shared_ptr<Connection> &each : site_.open)
      if (const auto since = each->waitingSince(); since && *since < earliest) {
        earliest = *since;
        victim = each;
      }
    if (victim)
      victim->close();
    return victim != nullptr;
  }

  EventLoop &loop_;
  tcp::acceptor socket_;
  Site site_;
};

Listener::Listener(EventLoop &loop, Handler &handler, const std::string &host, uint16_t port,
                   const Limits &limits)
    : acceptor_(std::make_unique<Acceptor>(loop, handler, listenOn(loop.context(), host, port),
                                           limits)) {}

Listener::~Listener() = default;

std::string Listener::url() const { return acceptor_->url(); }

void Listener::drain(std::function<void()> done) { acceptor_->drain(std::move(done)); }

} // namespace ingot::http
