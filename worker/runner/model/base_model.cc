#include "worker/runner/model/base_model.h"

#include "common/base/random.h"
#include "worker/runner/model/streams.h"
#include "worker/runner/ops/tensors.h"

namespace temper::model {

BaseModel BaseModel::Of(
    DecoderConfig config,
    const std::function<at::Tensor(const spec::WeightInfo&)>& make) {
  BaseModel base{std::move(config)};
  for (const spec::WeightInfo& info : spec::ListWeights(base.config.shape)) {
    base.tensors[info.name] = make(info);
  }
  return base;
}

BaseModel BaseModel::Random(DecoderConfig config, uint64_t seed,
                            double spread) {
  uint32_t index = 0;
  return Of(std::move(config), [&](const spec::WeightInfo& info) {
    temper::Random random(seed, kWeightStream, index++);
    std::vector<float> values(info.size(), 1);
    if (info.module != "norms") {
      for (float& value : values) value = spread * random.Normal();
    }
    return ops::ToTensor(values).view(info.shape).clone();
  });
}

}  // namespace temper::model
