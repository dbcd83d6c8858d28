#include "tools/server/service.h"

#include "runtime/support/log.h"
#include "tools/server/responses.h"

namespace ingot::server {
namespace {

enum class Action { Health, Ready, Metrics, Models, Model, Complete, Chat, Tokenize, Detokenize };

struct Route {
  bool takes(const std::string &other) const {
    return other == method || (method == "GET" && other == "HEAD");
  }
  bool needsKey() const { return action != Action::Health && action != Action::Ready; }
  bool needsModel() const { return action != Action::Health && action != Action::Metrics; }

  std::string_view method;
  /// One that ends in a slash takes a name after it.
  std::string_view path;
  Action action;
};

constexpr Route kRoutes[] = {
    {"GET", "/health", Action::Health},
    {"GET", "/ready", Action::Ready},
    {"GET", "/metrics", Action::Metrics},
    {"GET", "/v1/models", Action::Models},
    {"GET", "/v1/models/", Action::Model},
    {"POST", "/v1/completions", Action::Complete},
    {"POST", "/v1/chat/completions", Action::Chat},
    {"POST", "/tokenize", Action::Tokenize},
    {"POST", "/detokenize", Action::Detokenize},
};

const Route *findRoute(std::string_view path) {
  if (path.ends_with('/'))
    path.remove_suffix(1);
  for (const Route &route : kRoutes)
    if (route.path.ends_with('/') ? path.starts_with(route.path) : path == route.path)
      return &route;
  return nullptr;
}

std::string_view shortened(std::string_view text) { return text.substr(0, 200); }

} // namespace

void Service::serve(std::shared_ptr<openai::ServedModel> model) {
  model_ = std::move(model);
  generations_.emplace(loop_, metrics_, *model_);
}

void Service::abort() {
  for (const std::shared_ptr<Generation> &each : std::exchange(generations_->unfinished, {}))
    each->fail({503, "the server stopped before it had answered. Try again.", "", "shutting_down"});
}

std::optional<http::Response> Service::screen(const http::Request &request) {
  if (std::optional<http::Response> preflight = access_.answerPreflight(request))
    return preflight;
  const Route *route = findRoute(request.path);
  if ((!route || route->needsKey()) && !access_.admits(request))
    return errorResponse({401, "the API key is missing or wrong. Send `Authorization: Bearer KEY`.",
                          "", "invalid_api_key"});
  if (!route)
    return errorResponse({404,
                          fmt::format("there is no route {}. OpenAI's routes start with /v1, and "
                                      "this server has models, completions and chat/completions.",
                                      shortened(request.path)),
                          "", "unknown_url"});
  if (!route->takes(request.method)) {
    http::Response response = errorResponse(
        {405, fmt::format("{} takes {}, not {}", route->path, route->method, request.method)});
    response.headers.push_back({"Allow", route->method == "GET" ? "GET, HEAD" : "POST"});
    return response;
  }
  return route->needsModel() ? unavailable() : std::nullopt;
}

void Service::answer(const http::Request &request, std::string body,
                     const std::shared_ptr<http::Reply> &reply) {
  const Route &route = *findRoute(request.path);
  // The drain may have begun while the body arrived.
  if (std::optional<http::Response> refusal = route.needsModel() ? unavailable() : std::nullopt)
    return reply->send(std::move(*refusal));
  const auto offload = [&](auto method, std::string argument) {
    respondFromWorker(loop_, reply, [this, method, argument = std::move(argument)] {
      return std::invoke(method, *model_, argument);
    });
  };
  switch (route.action) {
  case Action::Health:
  case Action::Ready:
    return reply->send(health());
  case Action::Metrics:
    return reply->send({200,
                        {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                        metrics_.report(model_.get())});
  case Action::Models:
    return reply->send(jsonResponse(model_->listNames()));
  case Action::Model:
    return offload(&openai::ServedModel::describeName, request.path.substr(route.path.size()));
  case Action::Complete:
    return Generation::start(*generations_, openai::Endpoint::Completions, std::move(body), reply);
  case Action::Chat:
    return Generation::start(*generations_, openai::Endpoint::Chat, std::move(body), reply);
  case Action::Tokenize:
    return offload(&openai::ServedModel::tokenize, std::move(body));
  case Action::Detokenize:
    return offload(&openai::ServedModel::detokenize, std::move(body));
  }
}

http::Response Service::describeFailure(int status, const std::string &message) {
  return errorResponse({status, message});
}

void Service::finishHead(const http::Request &request, http::Response &response) {
  access_.addCorsHeaders(request, response);
  response.headers.push_back({"X-Content-Type-Options", "nosniff"});
  const Route *route = findRoute(request.path);
  metrics_.countResponse(route ? route->path : "other", response.status);
  const bool isProbe = route && route->method == "GET";
  const std::string what =
      request.method.empty() ? "(unread)" : request.method + ' ' + request.path;
  log::write(isProbe ? log::Level::Debug : log::Level::Info,
             fmt::format("{} {}", response.status, shortened(what)));
}

std::optional<http::Response> Service::unavailable() const {
  if (draining_)
    return errorResponse({503, "the server is stopping", "", "shutting_down"});
  if (!model_)
    return errorResponse({503, "the model is still loading. Wait for /ready.", "", "loading"});
  return std::nullopt;
}

http::Response Service::health() const {
  if (model_ && model_->engine.stats().failing_steps != 0)
    return errorResponse(
        {503, "the device is failing. See the server's log.", "", "device_failed"});
  return jsonResponse(R"({"status":"ok"})");
}

} // namespace ingot::server
