#include "worker/train/language_objective.h"

#include <algorithm>

#include "common/random.h"
#include "common/sorted.h"
#include "common/status.h"
#include "worker/model/decoder.h"
#include "worker/model/model_folder.h"
#include "worker/model/streams.h"

namespace temper {
namespace {

const Sequence& DrawRow(const std::vector<RowPool>& pools, Random& random) {
  size_t pool = 0;
  if (pools.size() > 1) {
    double draw = random.Uniform();
    while (pool + 1 < pools.size() && draw >= pools[pool].share) {
      draw -= pools[pool++].share;
    }
  }
  return random.Choice(pools[pool].rows);
}

}  // namespace

bool IsTrained(const v1::Recipe& recipe, const DecoderConfig& config,
               const WeightInfo& weight) {
  const auto named = [&](std::string_view module) {
    return std::ranges::count(recipe.modules(), module) > 0;
  };
  if (weight.layer >= 0 && !recipe.layers().empty() &&
      std::ranges::count(recipe.layers(), weight.layer) == 0) {
    return false;
  }
  if (recipe.has_lora() && weight.shape.size() != 2) return false;
  return named(weight.module) ||
         (config.tied_head && weight.name == kEmbeddingName && named("head"));
}

absl::StatusOr<std::vector<RowPool>> EncodeRows(const Path& model_folder,
                                                const std::vector<Row>& rows,
                                                const v1::Recipe& recipe) {
  ASSIGN_OR_RETURN(const DecoderConfig config, ReadDecoderConfig(model_folder));
  ASSIGN_OR_RETURN(const RowEncoder encoder, RowEncoder::Load(model_folder));
  std::vector<RowPool> pools;
  for (const auto& [format, share] : Sorted(recipe.format())) {
    RowPool& pool = pools.emplace_back(RowPool{.share = share});
    for (const Row& row : rows) {
      if (row.format != format) continue;
      ASSIGN_OR_RETURN(pool.rows.emplace_back(), encoder.Encode(row));
    }
    if (pool.rows.empty()) return BadInput("no row has the format ", format);
    RETURN_IF_ERROR(
        CheckLengths(pool.rows, config.max_tokens, "training rows"));
  }
  return pools;
}

LanguageObjective::LanguageObjective(Weights weights, Path model_folder,
                                     std::vector<RowPool> pools,
                                     v1::Recipe recipe, uint64_t seed)
    : weights_(std::move(weights)),
      model_folder_(std::move(model_folder)),
      pools_(std::move(pools)),
      recipe_(std::move(recipe)),
      seed_(seed) {
  int adapters = 0;
  for (Weight& weight : weights_.all()) {
    if (recipe_.precision() == "bf16") {
      weight.value.copy_(weight.value.to(at::kBFloat16));
    }
    if (!IsTrained(recipe_, weights_.config(), weight.info)) continue;
    if (recipe_.has_lora()) {
      weight.adapter =
          Adapter::For(weight.value, recipe_.lora(), seed_, adapters++);
      parameters_.push_back({weight.info.name + ".a", weight.adapter->a});
      parameters_.push_back({weight.info.name + ".b", weight.adapter->b});
    } else {
      parameters_.push_back({weight.info.name, weight.value});
    }
  }
  for (const Parameter& parameter : parameters_) {
    parameter.value.requires_grad_(true);
  }
}

std::vector<MicroBatch> LanguageObjective::Batch(int step, int ranks) {
  Random random(seed_, kBatchStream, step);
  std::vector<Sequence> rows;
  double targets = 0;
  for (int i = 0; i < recipe_.batch_size(); ++i) {
    targets += rows.emplace_back(DrawRow(pools_, random)).targets();
  }
  std::vector<MicroBatch> parts;
  for (PrefixTree& tree :
       PackTrees(rows, TreeBudget(weights_.config()), ranks)) {
    parts.emplace_back([this, step, targets, tree = std::move(tree)] {
      const at::Tensor logits = Logits(weights_, tree, DropoutKey{seed_, step});
      return TargetLogProbs(logits, tree).sum().div(-targets);
    });
  }
  return parts;
}

absl::Status LanguageObjective::Save(const Path& folder) const {
  const bool narrow = recipe_.precision() == "bf16" ||
                      weights_.all()[0].value.scalar_type() == at::kBFloat16;
  RETURN_IF_ERROR(
      CopyCompanions(model_folder_, folder, narrow ? "bfloat16" : "float32"));
  return weights_.Save(folder, narrow ? at::kBFloat16 : at::kFloat);
}

}  // namespace temper
