#include "worker/runner/model/delta_rule.h"

#include <cstdint>
#include <vector>

#include "ATen/ops/cat.h"
#include "ATen/ops/linalg_solve_triangular.h"

namespace temper::model {

using at::Tensor;

DeltaResult DeltaRule(const DeltaSteps& steps, int64_t chunk) {
  Tensor state;
  std::vector<Tensor> outputs;
  for (int64_t first = 0; first < steps.keys.size(1); first += chunk) {
    const auto part = [&](const Tensor& all) {
      return all.slice(1, first, first + chunk);
    };
    const Tensor keys = part(steps.keys);
    const Tensor beta = part(steps.beta).unsqueeze(2);
    // The decay up to step i: of the chunk's initial state [n, i, 1], and of
    // step j's write [n, i, j].
    Tensor kept;
    Tensor decay;
    if (steps.log_alpha.defined()) {
      const Tensor logs = part(steps.log_alpha).unsqueeze(2);
      kept = logs.cumsum(1).exp();
      // Sum from j on: subtracting two long cumulative sums would lose
      // precision.
      decay = logs.expand({-1, -1, logs.size(1)}).tril(-1).cumsum(1).exp();
    }
    const auto times = [](const Tensor& x, const Tensor& factor) {
      return factor.defined() ? x.mul(factor) : x;
    };
    Tensor wanted = part(steps.values);
    if (state.defined()) wanted = wanted.sub(times(keys.bmm(state), kept));
    // Each write is beta times the value's residual, after what the state and
    // the chunk's earlier writes already predict.
    const Tensor overlaps =
        times(keys.bmm(keys.mT()), decay).mul(beta).tril(-1);
    const Tensor writes =
        at::linalg_solve_triangular(overlaps, wanted.mul(beta), /*upper=*/false,
                                    /*left=*/true, /*unitriangular=*/true);
    if (steps.queries.defined()) {
      const Tensor queries = part(steps.queries);
      const Tensor recent =
          times(queries.bmm(keys.mT()), decay).tril().bmm(writes);
      outputs.push_back(state.defined()
                            ? recent.add(times(queries.bmm(state), kept))
                            : recent);
    }
    const auto at_end = [](const Tensor& x) {
      return x.defined() ? x.slice(1, -1).mT() : x;
    };
    const Tensor written = times(keys, at_end(decay)).mT().bmm(writes);
    state = state.defined() ? written.add(times(state, at_end(kept))) : written;
  }
  return {state, outputs.empty() ? Tensor() : at::cat(outputs, 1)};
}

Tensor L2Normalize(const Tensor& x, double epsilon) {
  return x.mul(x.square().sum(-1, true).add(epsilon).rsqrt());
}

}  // namespace temper::model
