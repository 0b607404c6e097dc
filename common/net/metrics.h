// Metrics in Prometheus's format, from prometheus-cpp. docs/operations.md lists
// them.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "temper/v1/resources.pb.h"

namespace prometheus {
class Registry;
}

namespace temper::net {

inline constexpr const char* kMetricsType =
    "text/plain; version=0.0.4; charset=utf-8";

using Labels = std::map<std::string, std::string>;

// Thread-safe. Put gauges in a new instance for each scrape, so that no stale
// series remains.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  // Each adds `value` to the series, which starts at 0.
  void Gauge(const std::string& name, const std::string& help,
             const Labels& labels, double value);
  void Counter(const std::string& name, const std::string& help,
               const Labels& labels, double value);

  // Counts a time in a histogram that reaches from 1 ms to 10 s.
  void Observe(const std::string& name, const std::string& help,
               const Labels& labels, double seconds);

  // A worker's GPU, disk and speed metrics. Both it and its coordinator
  // use this.
  void AddWorker(const std::string& name, const v1::Machine& machine,
                 double tokens_per_second);

  std::string Text() const;

 private:
  std::unique_ptr<prometheus::Registry> registry_;
};

}  // namespace temper::net
