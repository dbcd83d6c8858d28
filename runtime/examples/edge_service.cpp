// A service for the other programs on a device. One thread serves every client, in batches.
//
//   edge_service model.plan /run/model.sock &
//   echo 'The capital of France is' | nc -U /run/model.sock
//
// A client sends one line, and reads its continuation until the connection closes.

#include <ingot/ingot.hpp>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <list>
#include <system_error>

namespace {

namespace api = ingot::api;

constexpr size_t kLongestLine = 16384;
constexpr size_t kMostClients = 256;

int checked(int result, const char *what) {
  if (result < 0)
    throw std::system_error(errno, std::generic_category(), what);
  return result;
}

int listenOn(const std::string &path) {
  sockaddr_un address{AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path)
    throw std::length_error("the socket's path is too long");
  path.copy(address.sun_path, path.size());
  const int listener = checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
  checked(::bind(listener, reinterpret_cast<sockaddr *>(&address), sizeof address), path.c_str());
  checked(::listen(listener, SOMAXCONN), "listen");
  return listener;
}

int watchSignals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGINT);
  ::sigaddset(&signals, SIGTERM);
  ::sigprocmask(SIG_BLOCK, &signals, nullptr);
  return checked(::signalfd(-1, &signals, 0), "signalfd");
}

class Client {
public:
  explicit Client(int socket) : socket_(socket) {}
  Client(const Client &) = delete;
  Client &operator=(const Client &) = delete;
  ~Client() { ::close(socket_); }

  /// A hang-up is reported whatever is asked for.
  pollfd interest() const { return {socket_, stream_ ? short{0} : short{POLLIN}, 0}; }

  /// False once the client is done with. Destroying it then cancels its request.
  bool serve(short ready, api::Engine &engine, int wakeUp) {
    if ((ready & (POLLHUP | POLLERR)) != 0)
      return false;
    if (!stream_)
      return ready == 0 || read(engine, wakeUp);
    while (const ingot_event *event = stream_->tryNext()) {
      if (event->type == INGOT_EVENT_ERROR)
        send("error: " + std::string(api::view(event->text)));
      if (api::isLast(*event) || (event->type == INGOT_EVENT_TEXT && !send(api::view(event->text))))
        return false;
    }
    return true;
  }

private:
  bool read(api::Engine &engine, int wakeUp) {
    std::array<char, 4096> block;
    const ssize_t count = ::read(socket_, block.data(), block.size());
    if (count <= 0)
      return false;
    line_.append(block.data(), count);
    const size_t end = line_.find('\n');
    if (end == std::string::npos)
      return line_.size() < kLongestLine;

    api::Request request;
    request.prompt = line_.substr(0, end);
    request.temperature = 0;
    request.maxTokens = 64;
    try {
      stream_ = engine.submit(request, [wakeUp] { ::eventfd_write(wakeUp, 1); });
    } catch (const api::Error &error) {
      send(error.status() == INGOT_QUEUE_FULL ? "busy" : "error: " + std::string(error.what()));
    }
    return stream_.has_value();
  }

  /// A whole answer fits in the socket's buffer, so this never has to wait.
  bool send(std::string_view text) const {
    return ::send(socket_, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT) ==
           static_cast<ssize_t>(text.size());
  }

  int socket_;
  std::string line_;
  std::optional<api::Stream> stream_;
};

void serve(api::Engine &engine, const std::string &path) {
  const int signals = watchSignals();
  const int wakeUp = checked(::eventfd(0, EFD_NONBLOCK), "eventfd");
  const int listener = listenOn(path);
  std::printf("listening on %s\n", path.c_str());
  std::fflush(stdout);

  std::list<Client> clients;
  for (;;) {
    std::vector<pollfd> waits = {{signals, POLLIN, 0},
                                 {wakeUp, POLLIN, 0},
                                 {clients.size() < kMostClients ? listener : -1, POLLIN, 0}};
    for (const Client &client : clients)
      waits.push_back(client.interest());
    checked(::poll(waits.data(), waits.size(), -1), "poll");
    if (waits[0].revents != 0)
      break;

    // Before reading the streams, so that a wake-up that comes meanwhile is not lost.
    eventfd_t wakeUps = 0;
    ::eventfd_read(wakeUp, &wakeUps);
    auto wait = waits.begin() + 3;
    for (auto client = clients.begin(); client != clients.end(); ++wait)
      client = client->serve(wait->revents, engine, wakeUp) ? ++client : clients.erase(client);
    if (const int socket = waits[2].revents ? ::accept(listener, nullptr, nullptr) : -1;
        socket >= 0)
      clients.emplace_back(socket);
  }
  ::unlink(path.c_str());
}

} // namespace

int main(int argc, char **argv) try {
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s PLAN SOCKET\n", argv[0]);
    return INGOT_WRONG_USAGE;
  }
  ingot_engine_options options{};
  options.memory_fraction = 0.5;
  options.max_batch = 4;
  options.max_queued = {true, 16};
  const api::Plan plan(argv[1]);
  api::Engine engine(plan, options);
  serve(engine, argv[2]);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
