#include "worker/runner/train/language_objective.h"

#include <algorithm>

#include "ATen/core/grad_mode.h"
#include "common/base/progress.h"
#include "common/base/random.h"
#include "common/base/sorted.h"
#include "common/base/status.h"
#include "worker/runner/model/decoder.h"
#include "worker/runner/model/io/adapter_file.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/model/io/tensor_file.h"
#include "worker/runner/model/streams.h"
#include "worker/runner/train/head_loss.h"

namespace temper::train {
namespace {

constexpr int kKlTranscripts = 8;  // Per step.

std::vector<text::Sequence> DrawRow(const std::vector<RowPool>& pools,
                                    int64_t place, Random& random) {
  size_t count = pools.size();
  double left = 1;
  // Replay rows are interleaved at even intervals, so that an epoch skips none
  // of the task's rows.
  if (pools[0].at && !pools.back().at) {
    const double share = pools[--count].share;
    const auto replayed = static_cast<int64_t>(place * share);
    if (static_cast<int64_t>((place + 1) * share) > replayed) {
      return {random.Choice(pools.back().rows)};
    }
    place -= replayed;
    left -= share;
  }
  size_t pool = 0;
  if (count > 1) {
    double draw = random.Uniform() * left;
    while (pool + 1 < count && draw >= pools[pool].share) {
      draw -= pools[pool++].share;
    }
  }
  return pools[pool].at ? pools[pool].at(place)
                        : std::vector{random.Choice(pools[pool].rows)};
}

}  // namespace

std::vector<text::Sequence> DrawBatch(const std::vector<RowPool>& pools,
                                      int size, uint64_t seed, int step) {
  Random random(seed, model::kBatchStream, step);
  std::vector<text::Sequence> rows;
  for (int i = 0; i < size; ++i) {
    std::ranges::move(DrawRow(pools, int64_t{step} * size + i, random),
                      std::back_inserter(rows));
  }
  return rows;
}

absl::StatusOr<std::vector<RowPool>> EncodeRows(
    const Path& model_folder, const std::vector<text::Row>& rows,
    const v1::Recipe& recipe, const text::ChatOptions& chat) {
  ASSIGN_OR_RETURN(const model::DecoderConfig config,
                   model::ReadDecoderConfig(model_folder));
  ASSIGN_OR_RETURN(const text::RowEncoder encoder,
                   text::RowEncoder::Load(model_folder, chat));
  std::vector<RowPool> pools;
  for (const auto& [format, share] : Sorted(recipe.format())) {
    RowPool& pool = pools.emplace_back(RowPool{.share = share});
    for (const text::Row& row : rows) {
      if (row.format != format) continue;
      ASSIGN_OR_RETURN(const auto sequences, encoder.Encode(row));
      pool.rows.insert(pool.rows.end(), sequences.begin(), sequences.end());
    }
    if (pool.rows.empty()) return BadInput("no row has the format ", format);
    RETURN_IF_ERROR(
        text::CheckLengths(pool.rows, config.max_tokens, "training rows"));
  }
  return pools;
}

LanguageObjective::LanguageObjective(model::Weights weights, Path model_folder,
                                     LanguageData data, v1::Recipe recipe,
                                     uint64_t seed, const ProgressFn& progress)
    : weights_(std::move(weights)),
      model_folder_(std::move(model_folder)),
      pools_(std::move(data.pools)),
      recipe_(std::move(recipe)),
      seed_(seed) {
  if (recipe_.precision() == "bf16") weights_.RoundToBf16();
  if (recipe_.has_kl()) {
    anchor_.emplace(weights_, std::move(data.kl_transcripts),
                    int64_t{kKlTranscripts} * recipe_.steps(), progress);
  }
  if (recipe_.has_lora()) model::AddAdapters(recipe_, seed_, weights_);
  for (model::Weight& weight : weights_.all()) {
    if (!spec::IsTrained(recipe_, weights_.config().shape, weight.info)) {
      continue;
    }
    model::Parameter parameter{
        weight.info.name, {}, weight.info.is_projection()};
    if (recipe_.has_lora()) {
      parameter.values = {weight.adapter->a, weight.adapter->b};
    } else {
      if (anchor_) weight.value = weight.value.clone();
      parameter.values = {weight.value};
    }
    for (const at::Tensor& value : parameter.values) value.requires_grad_(true);
    parameters_.push_back(std::move(parameter));
  }
}

std::vector<MicroBatch> LanguageObjective::Batch(int step, int ranks) {
  std::vector<MicroBatch> parts;
  batch_tokens_ = 0;
  // Adds `weight` times the mean of `sum` over the targets of `rows`.
  const auto add = [&](const std::vector<text::Sequence>& rows, double weight,
                       const auto& sum) {
    double targets = 0;
    for (const text::Sequence& row : rows) {
      targets += row.targets();
      batch_tokens_ += std::ssize(row.tokens);
    }
    for (model::PrefixTree& tree :
         model::PackTrees(rows, weights_.training_budget(), ranks)) {
      parts.emplace_back(
          [sum, factor = weight / targets, tree = std::move(tree)] {
            return sum(tree).mul(factor);
          });
    }
  };
  std::vector<text::Sequence> rows =
      DrawBatch(pools_, recipe_.batch_size(), seed_, step);
  const model::PassOptions training{model::DropoutKey{seed_, step}};
  add(rows, 1, [this, training](const model::PrefixTree& tree) {
    return CrossEntropy(weights_, model::HiddenStates(weights_, tree, training),
                        tree);
  });
  if (!anchor_) return parts;
  Random random(seed_, model::kKlStream, step);
  std::vector<int> drawn(kKlTranscripts);
  rows.clear();
  for (int& index : drawn) {
    index = random.Below(anchor_->transcripts().size());
    rows.push_back(anchor_->transcripts()[index]);
  }
  add(rows, recipe_.kl().amount(),
      [this, training, drawn](const model::PrefixTree& tree) {
        const at::Tensor held = anchor_->HiddenStatesAt(tree, drawn);
        return KlDivergence(
            weights_, model::HiddenStates(weights_, tree, training),
            anchor_->base(), held, recipe_.kl().forward(), tree);
      });
  return parts;
}

absl::Status LanguageObjective::Save(const Path& folder) const {
  if (weights_.has_adapters()) {
    model::Adapters adapters;
    for (const model::Weight& weight : weights_.all()) {
      if (weight.adapter) adapters[weight.info.name] = *weight.adapter;
    }
    return model::WriteAdapters(folder, weights_.config(), adapters);
  }
  const bool narrow = recipe_.precision() == "bf16" ||
                      weights_.all()[0].value.scalar_type() == at::kBFloat16;
  RETURN_IF_ERROR(model::CopyCompanions(model_folder_, folder,
                                        narrow ? "bfloat16" : "float32"));
  return weights_.Save(folder, narrow ? at::kBFloat16 : at::kFloat);
}

}  // namespace temper::train
