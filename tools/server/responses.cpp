#include "tools/server/responses.h"

namespace ingot::server {

http::Response jsonResponse(std::string json, int status) {
  return {status, {{"Content-Type", "application/json"}}, std::move(json)};
}

http::Response errorResponse(const openai::RequestError &error) {
  http::Response response = jsonResponse(error.body(), error.status());
  if (error.status() == 429 || error.status() == 503)
    response.headers.push_back({"Retry-After", "1"});
  if (error.status() == 401)
    response.headers.push_back({"WWW-Authenticate", "Bearer"});
  return response;
}

void respondFromWorker(http::EventLoop &loop, std::shared_ptr<http::Reply> reply,
                       std::function<std::string()> makeJson) {
  loop.offload([&loop, reply = std::move(reply), makeJson = std::move(makeJson)] {
    http::Response response;
    try {
      response = jsonResponse(makeJson());
    } catch (const std::exception &error) {
      response = errorResponse(openai::RequestError::from(error));
    }
    loop.post(
        [reply, response = std::move(response)]() mutable { reply->send(std::move(response)); });
  });
}

} // namespace ingot::server
