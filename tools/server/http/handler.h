#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What the HTTP layer and the application know of each other. All of it is used on the event
/// loop's thread.
namespace ingot::http {

struct Header {
  std::string name;
  std::string value;
};

struct Request {
  /// Empty if it is absent. `name` is in lower case.
  std::string_view header(std::string_view name) const {
    for (const Header &header : headers)
      if (header.name == name)
        return header.value;
    return {};
  }

  std::string method;
  /// Percent-decoded, with no query.
  std::string path;
  /// Their names are in lower case.
  std::vector<Header> headers;
};

struct Response {
  int status = 200;
  std::vector<Header> headers{};
  std::string body{};
};

/// The way back to one request's client: either send(), or startStream(), write()s and endStream().
/// No call blocks. Once the client is gone, they do nothing.
class Reply {
public:
  virtual ~Reply() = default;

  virtual void send(Response response) = 0;

  virtual void startStream(Response head) = 0;
  virtual void write(std::string_view piece) = 0;
  virtual void endStream() = 0;

  /// `callback` runs, never within one of these calls, if the client leaves or is dropped before
  /// the reply is complete. Set it within Handler::answer().
  virtual void onAbandoned(std::function<void()> callback) = 0;
};

class Handler {
public:
  virtual ~Handler() = default;

  /// Sees a request before its body is read. A response from here spares the reading.
  virtual std::optional<Response> screen(const Request &request) = 0;

  virtual void answer(const Request &request, std::string body,
                      const std::shared_ptr<Reply> &reply) = 0;

  /// The response to a failure that the HTTP layer found.
  virtual Response describeFailure(int status, const std::string &message) = 0;

  /// Sees every response's head before it is sent. A request that was not understood is empty.
  virtual void finishHead(const Request &request, Response &response) = 0;
};

} // namespace ingot::http
