#include "tools/server/openai/request_error.h"

#include "runtime/support/error.h"
#include "runtime/support/json.h"

#include <ingot/ingot.hpp>

namespace ingot::openai {
namespace {

const char *typeOf(int status) {
  if (status == 401)
    return "authentication_error";
  if (status == 429)
    return "rate_limit_error";
  return status < 500 ? "invalid_request_error" : "server_error";
}

} // namespace

RequestError RequestError::from(const std::exception &error) {
  if (const auto *same = dynamic_cast<const RequestError *>(&error))
    return *same;
  if (const auto *failure = dynamic_cast<const api::Error *>(&error)) {
    if (failure->status() == INGOT_QUEUE_FULL)
      return {429, error.what(), "", "queue_full"};
    return {failure->status() == INGOT_MACHINE_FAILED ? 500 : 400, error.what(), failure->field()};
  }
  const auto *own = dynamic_cast<const Error *>(&error);
  return {own && own->kind() != ErrorKind::Machine ? 400 : 500, error.what()};
}

std::string RequestError::body() const {
  const Json error = {{"message", what()},
                      {"type", typeOf(status_)},
                      {"param", *param() ? Json(param()) : Json()},
                      {"code", code_ ? Json(code_) : Json()}};
  return oneLine(Json{{"error", error}});
}

} // namespace ingot::openai
