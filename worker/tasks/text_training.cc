#include "worker/tasks/text_training.h"

#include <numeric>
#include <utility>

#include "common/random.h"
#include "common/sorted.h"
#include "common/status.h"
#include "worker/model/streams.h"
#include "worker/text/row_file.h"
#include "worker/train/transcripts.h"

namespace temper {

namespace {

// Rows that stay on disk, in a fresh order at each pass over them.
struct Passes {
  Sequence At(int64_t place, const std::string& format) {
    if (const int64_t now = place / file.size();
        std::exchange(pass, now) != now) {
      order.resize(file.size());
      std::iota(order.begin(), order.end(), 0);
      Random(seed, kPassStream, pass).Shuffle(order);
    }
    // Every row was checked when the campaign was opened.
    return encoder
        .Encode(file.At(order[place % file.size()]).value().As(format))
        .value();
  }

  RowFile file;
  RowEncoder encoder;
  uint64_t seed;
  int64_t pass = -1;
  std::vector<int> order;
};

absl::StatusOr<std::vector<RowPool>> PoolsOf(const TaskContext& context,
                                             uint64_t seed) {
  ASSIGN_OR_RETURN(RowFile file, RowFile::Open(context.folder / kRowsFile));
  ASSIGN_OR_RETURN(const Row first, file.At(0));
  if (!first.format.empty()) {
    std::vector<Row> rows(file.size());
    for (int i = 0; i < file.size(); ++i) {
      ASSIGN_OR_RETURN(rows[i], file.At(i));
    }
    return EncodeRows(context.base_model, rows, context.recipe);
  }
  ASSIGN_OR_RETURN(RowEncoder encoder, RowEncoder::Load(context.base_model));
  const auto passes = std::make_shared<Passes>(
      Passes{std::move(file), std::move(encoder), seed});
  std::vector<RowPool> pools;
  for (const auto& [format, share] : Sorted(context.recipe.format())) {
    pools.push_back({.share = share, .at = [passes, format](int64_t place) {
                       return passes->At(place, format);
                     }});
  }
  return pools;
}

}  // namespace

absl::StatusOr<LanguageData> LoadLanguageData(const TaskContext& context,
                                              const Weights& base,
                                              uint64_t training_seed) {
  const v1::Recipe& recipe = context.recipe;
  LanguageData data;
  ASSIGN_OR_RETURN(data.pools, PoolsOf(context, training_seed));
  const auto transcripts = [&](const v1::Anchor& anchor) {
    return LoadTranscripts({anchor, context.attachments, context.base_model,
                            context.campaign.model().content_hash()},
                           base, context.progress);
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
  return data;
}

absl::StatusOr<std::unique_ptr<Objective>> MakeTextObjective(
    const TaskContext& context, uint64_t training_seed) {
  ASSIGN_OR_RETURN(
      Weights weights,
      Weights::Load(context.base_model, context.placement, context.progress));
  ASSIGN_OR_RETURN(LanguageData data,
                   LoadLanguageData(context, weights, training_seed));
  return std::make_unique<LanguageObjective>(
      std::move(weights), context.base_model, std::move(data), context.recipe,
      training_seed, context.progress);
}

}  // namespace temper
