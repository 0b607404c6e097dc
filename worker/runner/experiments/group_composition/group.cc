#include "worker/runner/experiments/group_composition/group.h"

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <vector>

#include "Eigen/Geometry"
#include "absl/log/absl_check.h"
#include "common/base/random.h"

namespace temper::experiments::group_composition {
namespace {

Matrix Turn(double degrees, const Eigen::Vector3d& axis) {
  return Eigen::AngleAxisd(degrees * std::numbers::pi / 180, axis.normalized())
      .toRotationMatrix();
}

// A cyclic permutation in the standard representation of S_points, which acts
// on the vectors that sum to 0.
Matrix Cycle(int points, const std::vector<int>& cycle) {
  Matrix moved = Matrix::Identity(points, points);
  for (size_t i = 0; i < cycle.size(); ++i) {
    moved.col(cycle[i]) =
        Eigen::VectorXd::Unit(points, cycle[(i + 1) % cycle.size()]);
  }
  Matrix basis = Matrix::Zero(points, points - 1);  // Helmert's.
  for (int i = 1; i < points; ++i) {
    for (int j = 0; j <= i; ++j) {
      basis(j, i - 1) = (j < i ? 1 : -i) / std::sqrt(i * (i + 1));
    }
  }
  return basis.transpose() * moved * basis;
}

std::vector<Matrix> Generators(std::string_view name) {
  if (name == "s3") return {Cycle(3, {0, 1, 2}), Cycle(3, {0, 1})};
  if (name == "s4") return {Turn(90, {0, 0, 1}), Turn(120, {1, 1, 1})};
  if (name == "a5") {
    return {Turn(72, {0, 1, std::numbers::phi}), Turn(120, {1, 1, 1})};
  }
  if (name == "s5") return {Cycle(5, {0, 1}), Cycle(5, {0, 1, 2, 3, 4})};
  ABSL_CHECK(name == "a6") << name;
  return {Cycle(6, {0, 1, 2}), Cycle(6, {1, 2, 3, 4, 5})};
}

}  // namespace

Group Group::Named(std::string_view name) {
  Group group;
  for (const Matrix& generator : Generators(name)) {
    group.tokens.push_back(generator);
    const Matrix inverse = generator.transpose();
    if (!inverse.isApprox(generator)) group.tokens.push_back(inverse);
  }
  return group;
}

Matrix Group::Product(const GroupWord& word) const {
  Matrix product = tokens[word[0]];
  for (size_t i = 1; i < word.size(); ++i) product *= tokens[word[i]];
  return product;
}

std::vector<GroupWord> Group::DrawWords(int count, int depth,
                                        Random& random) const {
  std::vector<GroupWord> words(count, GroupWord(depth));
  for (GroupWord& word : words) {
    for (int64_t& token : word) token = random.Below(tokens.size());
  }
  return words;
}

}  // namespace temper::experiments::group_composition
