// From a step's losses to new weights on every rank. Each parameter has an
// owner, which alone holds its gradient, master weights, anchor and moments.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "temper/v1/recipe.pb.h"
#include "worker/train/gradients.h"
#include "worker/train/objective.h"
#include "worker/train/update_rule.h"

namespace temper {

// Every rank must make the same calls.
class Optimizer {
 public:
  // The parameters' present values are the anchor.
  Optimizer(std::vector<Parameter> parameters, v1::Recipe recipe, Betas betas,
            Collective& ranks);

  // See Gradients::Backward.
  void Backward(const at::Tensor& loss) { gradients_->Backward(loss); }

  // Uses the gradients and clears them. Diverged if they are not finite.
  absl::Status Step(int step);

  // This rank's part of a checkpoint. The names do not depend on how many ranks
  // there are. After copying into these, call Publish.
  std::map<std::string, at::Tensor> State() const;

  // Copies each owner's weights to every rank.
  void Publish();

  // Of master weights, anchors and moments on this rank.
  int64_t StateBytes() const;

 private:
  struct Shard {
    Parameter parameter;
    int owner = 0;
    int first_tensor = 0;  // Its index among the gradients.
    // The rest is the owner's alone.
    Tensors masters;  // Empty if the values are all there is.
    Tensors anchors;
    std::unique_ptr<UpdateRule> rule;
    bool left_to_adamw = false;
  };

  void Own(Shard& shard, Betas betas) const;
  Tensors GradientsOf(const Shard& shard) const;

  v1::Recipe recipe_;
  Collective& ranks_;
  std::vector<Shard> shards_;
  std::unique_ptr<Gradients> gradients_;
};

}  // namespace temper
