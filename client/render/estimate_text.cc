#include "client/render/estimate_text.h"

#include "absl/strings/str_format.h"
#include "client/render/table.h"
#include "common/spec/estimate.h"

namespace temper::client {
namespace {

std::string ShortCount(double count) {
  if (count < 1e6) return absl::StrFormat("%.0f", count);
  return count < 1e9 ? absl::StrFormat("%.1f million", count / 1e6)
                     : absl::StrFormat("%.2f billion", count / 1e9);
}

}  // namespace

Json EstimateJson(const v1::Campaign& campaign, const v1::Recipe& recipe) {
  const auto estimate = [&](spec::Layout layout) {
    return spec::EstimateRun(campaign, recipe, layout);
  };
  Json memory;
  for (int gpus = std::min(campaign.gpus(), 1); gpus <= campaign.gpus();
       ++gpus) {
    memory.push_back(
        {{"gpus", gpus},
         {"bytes", estimate({gpus, false}).memory_bytes},
         {"bytes_recomputing", estimate({gpus, true}).memory_bytes}});
  }
  const spec::Estimate any = estimate({campaign.gpus()});
  return {{"parameters", any.parameters},
          {"trainable_parameters", any.trainable},
          {"disk_bytes", any.disk_bytes},
          {"memory", memory}};
}

std::string EstimateText(const Json& estimate) {
  Table table({"on", ">memory each", ">recomputing activations"});
  for (const Json& row : estimate["memory"]) {
    const int gpus = row["gpus"];
    table.Add({gpus == 0
                   ? "the CPU"
                   : absl::StrFormat("%d GPU%s", gpus, gpus > 1 ? "s" : ""),
               spec::FormatBytes(row["bytes"]),
               spec::FormatBytes(row["bytes_recomputing"])});
  }
  return absl::StrFormat(
      "\nTrains %s of %s parameters, and needs about %s of disk.\n%s",
      ShortCount(estimate["trainable_parameters"]),
      ShortCount(estimate["parameters"]),
      spec::FormatBytes(estimate["disk_bytes"]), table.Render(2));
}

}  // namespace temper::client
