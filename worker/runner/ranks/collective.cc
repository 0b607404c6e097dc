#include "worker/runner/ranks/collective.h"

#include <algorithm>

#include "ATen/ops/full.h"

namespace temper::ranks {
namespace {

class Single final : public Collective {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  Finish StartReduce(at::Tensor /*tensor*/, int /*owner*/) override {
    return [] {};
  }
  Finish StartBroadcast(at::Tensor /*tensor*/, int /*owner*/) override {
    return [] {};
  }
};

}  // namespace

double Collective::Sum(double value) {
  const at::Tensor sum = at::full({1}, value, at::kDouble);
  AllReduce(sum);
  return *sum.const_data_ptr<double>();
}

double Collective::Max(double value) {
  double most = value;
  for (int other = 0; other < size(); ++other) {
    most = std::max(most, Sum(other == rank() ? value : 0));
  }
  return most;
}

absl::Status Collective::OnFirst(const std::function<absl::Status()>& work) {
  if (rank() == 0) {
    SetWorkingAlone(true);
    absl::Status status = work();
    NoteProgress();
    SetWorkingAlone(false);
    if (!status.ok()) return status;
  }
  Sum(0);
  return absl::OkStatus();
}

std::unique_ptr<Collective> SingleRank() { return std::make_unique<Single>(); }

}  // namespace temper::ranks
