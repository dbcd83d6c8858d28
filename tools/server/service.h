#pragma once

#include "tools/server/access.h"
#include "tools/server/generation.h"

namespace ingot::server {

/// The routes. Use it on the loop's thread.
class Service final : public http::Handler {
public:
  Service(http::EventLoop &loop, Access access) : loop_(loop), access_(std::move(access)) {}

  /// Until this, only /health and /metrics succeed.
  void serve(std::shared_ptr<openai::ServedModel> model);
  bool hasModel() const { return model_ != nullptr; }

  /// Turns new requests away.
  void drain() { draining_ = true; }
  size_t unfinishedCount() const { return generations_->unfinished.size(); }
  /// Ends each unfinished request with an error.
  void abort();

  std::optional<http::Response> screen(const http::Request &request) override;
  void answer(const http::Request &request, std::string body,
              const std::shared_ptr<http::Reply> &reply) override;
  http::Response describeFailure(int status, const std::string &message) override;
  void finishHead(const http::Request &request, http::Response &response) override;

private:
  /// The 503 for when there is no model to answer with.
  std::optional<http::Response> unavailable() const;
  http::Response health() const;

  http::EventLoop &loop_;
  Access access_;
  Metrics metrics_;
  std::shared_ptr<openai::ServedModel> model_;
  std::optional<GenerationContext> generations_;
  bool draining_ = false;
};

} // namespace ingot::server
