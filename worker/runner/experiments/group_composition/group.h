// Five finite groups, as orthogonal matrices.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "Eigen/Core"
#include "common/base/random.h"

namespace temper::experiments::group_composition {

using Matrix = Eigen::MatrixXd;
using GroupWord = std::vector<int64_t>;  // Indices of tokens.

struct Group {
  // "s3", "s4", "a5", "s5" or "a6".
  static Group Named(std::string_view name);

  int dimension() const { return tokens[0].rows(); }

  // The tokens' matrices, multiplied from left to right.
  Matrix Product(const GroupWord& word) const;

  std::vector<GroupWord> DrawWords(int count, int depth, Random& random) const;

  std::vector<Matrix>
      tokens;  // Two generators, and those of their inverses that differ.
};

}  // namespace temper::experiments::group_composition
