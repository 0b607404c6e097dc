#include "worker/runner/train/rows/row_pools.h"

#include <algorithm>

#include "common/base/random.h"
#include "common/base/sorted.h"
#include "common/base/status.h"
#include "worker/runner/model/io/config_file.h"
#include "worker/runner/model/streams.h"

namespace temper::train {
namespace {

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

}  // namespace temper::train
