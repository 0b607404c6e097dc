// The floating-point type that a campaign's runs compute in.
#pragma once

#include <string_view>

#include "temper/v1/resources.pb.h"

namespace temper::spec {

// By default, a base model computes in bf16 on GPUs and in fp32 on a CPU. A
// task's own network always computes in fp32.
inline bool ComputesInBf16(const v1::Campaign& campaign) {
  if (!campaign.compute().empty()) return campaign.compute() == "bf16";
  return campaign.gpus() > 0 && campaign.task().has_base_model();
}

inline std::string_view ComputeName(const v1::Campaign& campaign) {
  return ComputesInBf16(campaign) ? "bf16" : "fp32";
}

// Whether a run's whole model is saved, or an adapter merged, in bf16.
inline bool SavesInBf16(const v1::Campaign& campaign,
                        const v1::Recipe& recipe) {
  return ComputesInBf16(campaign) || recipe.precision() == "bf16";
}

}  // namespace temper::spec
