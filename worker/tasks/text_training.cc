#include "worker/tasks/text_training.h"

#include "common/status.h"
#include "worker/train/language_objective.h"
#include "worker/train/transcripts.h"

namespace temper {

absl::StatusOr<std::unique_ptr<Objective>> MakeTextObjective(
    const TaskContext& context, uint64_t training_seed) {
  const v1::Recipe& recipe = context.recipe;
  ASSIGN_OR_RETURN(const auto rows, ReadRows(context.folder / kRowsFile));
  LanguageData data;
  ASSIGN_OR_RETURN(data.pools, EncodeRows(context.base_model, rows, recipe));
  ASSIGN_OR_RETURN(
      Weights weights,
      Weights::Load(context.base_model, context.placement, context.progress));
  const auto transcripts = [&](const v1::Anchor& anchor) {
    return LoadTranscripts({anchor, context.attachments, context.base_model,
                            context.campaign.model().content_hash()},
                           weights, context.progress);
  };
  if (recipe.has_replay()) {
    const double share = recipe.replay().amount();
    for (RowPool& pool : data.pools) pool.share *= 1 - share;
    ASSIGN_OR_RETURN(auto replayed, transcripts(recipe.replay()));
    data.pools.push_back({share, std::move(replayed)});
  }
  if (recipe.has_kl()) {
    ASSIGN_OR_RETURN(data.kl_transcripts, transcripts(recipe.kl()));
  }
  return std::make_unique<LanguageObjective>(
      std::move(weights), context.base_model, std::move(data), recipe,
      training_seed, context.progress);
}

}  // namespace temper
