#include "common/net/metrics.h"

#include "absl/strings/str_cat.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"

namespace temper::net {

Metrics::Metrics() : registry_(std::make_unique<prometheus::Registry>()) {}
Metrics::~Metrics() = default;

void Metrics::Gauge(const std::string& name, const std::string& help,
                    const Labels& labels, double value) {
  prometheus::BuildGauge()
      .Name(name)
      .Help(help)
      .Register(*registry_)
      .Add(labels)
      .Increment(value);
}

void Metrics::Counter(const std::string& name, const std::string& help,
                      const Labels& labels, double value) {
  prometheus::BuildCounter()
      .Name(name)
      .Help(help)
      .Register(*registry_)
      .Add(labels)
      .Increment(value);
}

void Metrics::Observe(const std::string& name, const std::string& help,
                      const Labels& labels, double seconds) {
  prometheus::BuildHistogram()
      .Name(name)
      .Help(help)
      .Register(*registry_)
      .Add(labels,
           prometheus::Histogram::BucketBoundaries{
               0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 10})
      .Observe(seconds);
}

void Metrics::AddWorker(const std::string& name, const v1::Machine& machine,
                        double tokens_per_second) {
  constexpr int kMostGpus = 16;
  Gauge("temper_worker_tokens_per_second",
        "Training speed, of public runs only.", {{"worker", name}},
        tokens_per_second);
  if (machine.has_disk_free_bytes()) {
    Gauge("temper_worker_disk_free_bytes",
          "Free space where runs keep their files.", {{"worker", name}},
          machine.disk_free_bytes());
  }
  for (int i = 0; i < std::min(machine.gpus_size(), kMostGpus); ++i) {
    const v1::Machine::Gpu& gpu = machine.gpus(i);
    const Labels labels = {{"worker", name}, {"gpu", absl::StrCat(i)}};
    Gauge("temper_gpu_memory_bytes", "A card's whole memory.", labels,
          gpu.memory_bytes());
    if (gpu.has_used_bytes()) {
      Gauge("temper_gpu_memory_used_bytes",
            "Its memory in use, by any program.", labels, gpu.used_bytes());
    }
    if (gpu.has_utilization()) {
      Gauge("temper_gpu_utilization_ratio",
            "The share of the time that it computes.", labels,
            gpu.utilization());
    }
  }
}

std::string Metrics::Text() const {
  return prometheus::TextSerializer().Serialize(registry_->Collect());
}

}  // namespace temper::net
