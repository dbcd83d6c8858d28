#pragma once

#include "tools/server/openai/served_model.h"

#include <prometheus/histogram.h>

#include <map>

namespace ingot::server {

/// What /metrics reports, besides the engine's own statistics. Not thread-safe.
class Metrics {
public:
  Metrics();

  /// `route` is one of a fixed few, never a client's text.
  void countResponse(std::string_view route, int status);

  /// In Prometheus's text format. `model` is null while it loads.
  std::string report(const openai::ServedModel *model) const;

  /// In seconds.
  prometheus::Histogram queueTime;
  prometheus::Histogram timeToFirstToken;
  prometheus::Histogram timeBetweenTokens;
  prometheus::Histogram requestDuration;

private:
  std::map<std::pair<std::string, int>, uint64_t> responses_;
};

} // namespace ingot::server
