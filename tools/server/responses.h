#pragma once

#include "tools/server/http/event_loop.h"
#include "tools/server/http/handler.h"
#include "tools/server/openai/request_error.h"

namespace ingot::server {

http::Response jsonResponse(std::string json, int status = 200);
http::Response errorResponse(const openai::RequestError &error);

/// Makes the JSON on a worker, and sends it or what was thrown.
void respondFromWorker(http::EventLoop &loop, std::shared_ptr<http::Reply> reply,
                       std::function<std::string()> makeJson);

} // namespace ingot::server
