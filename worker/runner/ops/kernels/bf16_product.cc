#include "worker/runner/ops/kernels/bf16_product.h"

#include <omp.h>

#include <algorithm>
#include <vector>

#include "worker/runner/ops/kernels/lanes.h"
#include "worker/runner/ops/kernels/panel.h"

namespace temper::ops {
namespace {

// Rows are handed out in groups that every height of tile divides.
constexpr int64_t kGroupRows = 60;
// A panel of this many pairs is 200 KB, and stays in a core's own cache.
constexpr int64_t kMostPairs = 800;
// With so few rows, packing the weights would cost more than multiplying them.
constexpr int64_t kFewRows = 48;
constexpr int64_t kWorthThreadsOperations = 1 << 18;

int64_t GroupsOf(int64_t rows) { return (rows + kGroupRows - 1) / kGroupRows; }

// Some of the inner dimension of one term.
struct Slice {
  PairedRows RowsOf(int64_t group) const {
    PairedRows rows = first_group;
    rows.start += group * group_bytes;
    return rows;
  }

  PairedRows first_group;
  int64_t group_bytes;
  Bf16Matrix right;
};

// Slices whose panels fit in the cache together.
using Pass = std::vector<Slice>;

bool IsPaired(const Bf16Matrix& left) {
  return left.across == 1 && left.columns % 2 == 0;
}

int64_t PackedWords(const Bf16Matrix& left) {
  return IsPaired(left)
             ? 0
             : GroupsOf(left.rows) * PairsOf(left.columns) * kPanelColumns;
}

// Packs the left matrices that are not in pairs already, into `packed`.
std::vector<Pass> PlanPasses(std::span<const Bf16Term> terms,
                             uint32_t* packed) {
  std::vector<Pass> passes(1);
  int64_t room = kMostPairs;
  for (const auto& [left, right] : terms) {
    const int64_t pairs = PairsOf(left.columns);
    Slice whole{PairedRows::Of(left), kGroupRows * left.down * 2, right};
    if (!IsPaired(left)) {
      const Bf16Matrix flipped = left.Transposed();
      const int64_t words = pairs * kPanelColumns;
#pragma omp parallel for if (flipped.columns > kGroupRows)
      for (int64_t row = 0; row < flipped.columns; row += kGroupRows) {
        PackPanel(
            flipped.Columns(row, std::min(kGroupRows, flipped.columns - row)),
            kPanelColumns / kVectorWords, packed + row / kGroupRows * words);
      }
      whole = {PairedRows::OfPanel(packed), 4 * words, right};
      packed += PackedWords(left);
    }
    const int64_t slices = (pairs + kMostPairs - 1) / kMostPairs;
    for (int64_t i = 0; i < slices; ++i) {
      const int64_t first = pairs * i / slices;
      const int64_t count = pairs * (i + 1) / slices - first;
      if (count > room) {
        passes.emplace_back();
        room = kMostPairs;
      }
      room -= count;
      Slice& slice = passes.back().emplace_back(whole);
      slice.first_group.start += first * whole.first_group.along;
      slice.right =
          right.Rows(2 * first, std::min(2 * count, right.rows - 2 * first));
    }
  }
  return passes;
}

// One thread's part of the result: some groups of rows of one panel.
struct Strip {
  int64_t column;
  int64_t first_group;
  int64_t end_group;
};

void MultiplyStrip(const std::vector<Pass>& passes, int64_t rows, Strip strip,
                   const ProductResult& result, float* partial) {
  alignas(64) thread_local uint32_t panels[kMostPairs * kPanelColumns];
  const int64_t all_columns = passes[0][0].right.columns;
  const int64_t columns = std::min(kPanelColumns, all_columns - strip.column);
  std::vector<PanelTerm> terms;
  for (const Pass& pass : passes) {
    terms.clear();
    uint32_t* panel = panels;
    for (const Slice& slice : pass) {
      PackPanel(slice.right.Columns(strip.column, columns), VectorsOf(columns),
                panel);
      terms.push_back({{}, panel, PairsOf(slice.right.rows)});
      panel += terms.back().pairs * VectorsOf(columns) * kVectorWords;
    }
    for (int64_t group = strip.first_group; group < strip.end_group; ++group) {
      for (size_t i = 0; i < pass.size(); ++i) {
        terms[i].left = pass[i].RowsOf(group);
      }
      const int64_t row = group * kGroupRows;
      PanelResult own{.columns = columns};
      if (&pass != &passes.front()) {
        own.initial = partial + row * kPanelColumns;
        own.initial_down = kPanelColumns;
      } else if (result.bias != nullptr) {
        own.initial = result.bias + strip.column;
      }
      if (&pass != &passes.back()) {
        own.wide = partial + row * kPanelColumns;
        own.down = kPanelColumns;
      } else {
        const int64_t at = row * all_columns + strip.column;
        if (result.wide != nullptr) own.wide = result.wide + at;
        if (result.narrow != nullptr) own.narrow = result.narrow + at;
        own.down = all_columns;
        own.scale = result.scale;
      }
      MultiplyPanels(terms, std::min(kGroupRows, rows - row), own);
    }
  }
}

void SumDirectly(std::span<const Bf16Term> terms, const ProductResult& result) {
  thread_local Scratch packed;
  thread_local Scratch partials;
  const int64_t rows = terms[0].left.rows;
  const int64_t columns = terms[0].right.columns;
  int64_t words = 0;
  int64_t inner = 0;
  for (const Bf16Term& term : terms) {
    words += PackedWords(term.left);
    inner += term.left.columns;
  }
  const std::vector<Pass> passes =
      PlanPasses(terms, packed.Take<uint32_t>(words));
  const int64_t groups = GroupsOf(rows);
  const int64_t units =
      groups * ((columns + kPanelColumns - 1) / kPanelColumns);
  // Taken here, since a failed allocation cannot leave a parallel region.
  const int64_t each = passes.size() > 1 ? rows * kPanelColumns : 0;
  float* const partial = partials.Take<float>(each * omp_get_max_threads());
#pragma omp parallel if (rows * columns * inner > kWorthThreadsOperations)
  {
    const int64_t thread = omp_get_thread_num();
    const int64_t end = units * (thread + 1) / omp_get_num_threads();
    for (int64_t unit = units * thread / omp_get_num_threads(); unit < end;) {
      const int64_t first = unit % groups;
      const int64_t count = std::min(groups - first, end - unit);
      MultiplyStrip(passes, rows,
                    {unit / groups * kPanelColumns, first, first + count},
                    result, partial + thread * each);
      unit += count;
    }
  }
}

template <typename T>
[[gnu::always_inline]] inline void WriteTransposed(
    const float* flipped, int64_t rows, int64_t columns, int64_t first,
    const ProductResult& result, T* out) {
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = first; j < std::min(first + kPanelColumns, columns); ++j) {
      const float bias = result.bias != nullptr ? result.bias[j] : 0;
      out[i * columns + j] =
          Rounded<T>((flipped[j * rows + i] + bias) * result.scale);
    }
  }
}

TEMPER_KERNEL void Unflip(const float* flipped, int64_t rows, int64_t columns,
                          const ProductResult& result) {
#pragma omp parallel for if (rows * columns > kWorthThreads / 4)
  for (int64_t first = 0; first < columns; first += kPanelColumns) {
    if (result.wide != nullptr) {
      WriteTransposed(flipped, rows, columns, first, result, result.wide);
    } else {
      WriteTransposed(flipped, rows, columns, first, result, result.narrow);
    }
  }
}

}  // namespace

void SumProducts(std::span<const Bf16Term> terms, const ProductResult& result) {
  const int64_t rows = terms[0].left.rows;
  const int64_t columns = terms[0].right.columns;
  if (rows > kFewRows || columns <= rows ||
      !IsPaired(terms[0].right.Transposed())) {
    return SumDirectly(terms, result);
  }
  // The transposed product reads the weights as they lie, as in generation.
  thread_local Scratch scratch;
  std::vector<Bf16Term> flipped;
  for (const auto& [left, right] : terms) {
    flipped.push_back({right.Transposed(), left.Transposed()});
  }
  auto* sums = scratch.Take<float>(rows * columns);
  SumDirectly(flipped, {.wide = sums});
  Unflip(sums, rows, columns, result);
}

}  // namespace temper::ops
