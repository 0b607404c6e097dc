#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "gmock/gmock.h"
#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/experiments/ablation/network.h"
#include "worker/runner/model/named_tensors.h"
#include "worker/runner/ops/tensors.h"
#include "worker/runner/train/objective.h"

namespace temper::experiments {
namespace {

constexpr int64_t kContext = 32;

at::Tensor Bytes(uint64_t seed) {
  Random random(seed);
  std::vector<int64_t> bytes(4 * kContext);
  for (int64_t& byte : bytes) byte = random.Below(256);
  return ops::ToTensor(bytes).view({-1, kContext});
}

// A bit for each switch.
ablation::Network Calibrated(int switches) {
  ablation::Network network({.context = kContext,
                             .routing = (switches & 1) != 0,
                             .latent = (switches & 2) != 0,
                             .memory = (switches & 4) != 0},
                            model::NamedTensors(ops::Placement{}, 1));
  network.Initialize();
  network.Logits(Bytes(0), ablation::Routing::kCalibrate);
  return network;
}

// The most that other bytes from some place on change the logits before it.
double Leak(ablation::Network& network, ablation::Routing routing) {
  const at::Tensor logits = network.Logits(Bytes(1), routing);
  double leak = 0;
  for (int64_t place = 1; place < kContext; place += 3) {
    const at::Tensor changed = Bytes(1);
    changed.slice(1, place).copy_(Bytes(place + 1).slice(1, place));
    leak = std::max(
        leak, MaxDifference(network.Logits(changed, routing).slice(1, 0, place),
                            logits.slice(1, 0, place)));
  }
  return leak;
}

TEST(AblationTest, ALaterTokenNeverChangesAnEarlierScore) {
  for (int switches = 0; switches < 8; ++switches) {
    ablation::Network network = Calibrated(switches);
    EXPECT_LT(Leak(network, ablation::Routing::kThreshold), 1e-5) << switches;
    if (switches % 2 == 0) continue;
    EXPECT_GT(Leak(network, ablation::Routing::kTop), 1e-2);
    EXPECT_EQ(Calibrated(switches).routed_share(), 0.125);
  }
}

TEST(AblationTest, OffLeavesNothingAndOnTrainsEverything) {
  for (int switches = 0; switches < 8; ++switches) {
    ablation::Network network = Calibrated(switches);
    network.Logits(Bytes(1), ablation::Routing::kTop).sin().sum().backward();
    std::map<std::string, int> parts;
    for (const model::Parameter& parameter : network.tensors().parameters()) {
      if (parameter.name.ends_with("threshold")) continue;
      EXPECT_GT(parameter.values[0].grad().norm().item<double>(), 0)
          << parameter.name;
      for (const char* part :
           {"router.weight", "latent.qkv.weight", "memory.keys"}) {
        parts[part] += parameter.name.ends_with(part) ? 1 : 0;
      }
    }
    EXPECT_EQ(parts["router.weight"], 2 * (switches & 1));
    EXPECT_EQ(parts["latent.qkv.weight"], switches >> 1 & 1);
    EXPECT_EQ(parts["memory.keys"], switches >> 2);
    EXPECT_EQ(network.routed_share() == 1, switches % 2 == 0);
  }
}

}  // namespace
}  // namespace temper::experiments
