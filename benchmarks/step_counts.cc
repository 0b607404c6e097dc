// Prints, as JSON, what one step of the portable path asks of a device.
#include "tests/worker/runner/step_counts.h"

#include <iostream>

#include "common/base/json_file.h"

int main() {
  const std::pair<const char*, const char*> methods[] = {
      {"winner", "modules: [mlp, norms], l2_sp: 1e-2"},
      {"LoRA, dropout, KL", "lora: {rank: 8, dropout: 0.05}, kl: 1"},
      {"LoRA, Muon", "lora: {rank: 8}, optimizer: muon"},
      {"Riemannion", "lora: {rank: 8}, optimizer: riemannion"}};
  temper::Json rows;
  for (const auto& [name, recipe] : methods) {
    for (const temper::StepSetup& setup :
         {temper::StepSetup{recipe, /*layers=*/6},
          {recipe, /*layers=*/48},
          {recipe, /*layers=*/48, /*halvings=*/3},
          {recipe, /*layers=*/48, /*halvings=*/3, /*ranks=*/4}}) {
      const temper::StepCounts counts = temper::CountStep(setup);
      rows.push_back({{"recipe", name},
                      {"layers", setup.layers},
                      {"ranks", setup.ranks},
                      {"micro_batches", counts.micro_batches},
                      {"operations", counts.operations},
                      {"optimizer_calls", counts.in_optimizer},
                      {"host_waits", counts.host_waits},
                      {"gradient_bytes", counts.trained_bytes},
                      {"reduced_bytes", counts.reduced_bytes},
                      {"broadcasts", counts.broadcasts}});
    }
  }
  std::cout << temper::DumpJson(rows) << "\n";
}
