#include "worker/runner/model/tuning.h"

#include "worker/runner/ops/kernels/host_loop.h"

namespace temper::model {

Adapters NewAdapters(const BaseModel& base, const v1::Recipe& recipe,
                     uint64_t seed) {
  Adapters adapters;
  std::vector<Adapters::iterator> in_order;
  for (const spec::WeightInfo& info : spec::ListWeights(base.config.shape)) {
    if (!spec::IsTrained(recipe, base.config.shape, info)) continue;
    in_order.push_back(adapters.try_emplace(info.name).first);
  }
  // A large model's adapters take a second to draw on one thread.
  ops::ParallelFor(std::ssize(in_order), [&](int64_t id) {
    auto& [name, adapter] = *in_order[id];
    adapter = Adapter::For(base.tensors.at(name), recipe, seed, id);
  });
  return adapters;
}

}  // namespace temper::model
