#include "worker/runner/experiments/group_composition/group.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "Eigen/LU"
#include "Eigen/QR"
#include "common/base/random.h"
#include "gmock/gmock.h"
#include "worker/runner/experiments/group_composition/instrument.h"

namespace temper::experiments {
namespace {

constexpr std::pair<const char*, size_t> kOrders[] = {
    {"s3", 6}, {"s4", 24}, {"a5", 60}, {"s5", 120}, {"a6", 360}};

TEST(GroupTest, TheGeneratorsCloseToTheGroupsOrder) {
  for (const auto& [name, order] : kOrders) {
    const group_composition::Group group =
        group_composition::Group::Named(name);
    std::vector<group_composition::Matrix> elements = {
        group_composition::Matrix::Identity(group.dimension(),
                                            group.dimension())};
    for (size_t i = 0; i < elements.size() && elements.size() <= order; ++i) {
      for (const group_composition::Matrix& token : group.tokens) {
        const group_composition::Matrix next = elements[i] * token;
        const auto same = [&](const group_composition::Matrix& known) {
          return std::equal(
              next.data(), next.data() + next.size(), known.data(),
              [](double a, double b) { return std::abs(a - b) < 1e-9; });
        };
        if (std::ranges::none_of(elements, same)) elements.push_back(next);
      }
    }
    EXPECT_EQ(elements.size(), order) << name;
    for (const group_composition::Matrix& token : group.tokens) {
      EXPECT_TRUE((token * token.transpose()).isIdentity(1e-12)) << name;
    }
  }
}

TEST(GroupTest, TheInstrumentFindsAPlantedRotationAndNothingInShuffledTargets) {
  for (const auto& [name, order] : kOrders) {
    const group_composition::Group group =
        group_composition::Group::Named(name);
    const int d = group.dimension();
    Random random(1);
    group_composition::Matrix rotation =
        group_composition::Matrix::Identity(d + 2, d + 2);
    for (int i = 0; i < 4; ++i) {
      group_composition::Matrix normal(d + 2, 1);
      for (int row = 0; row < d + 2; ++row) normal(row) = random.Normal();
      rotation -=
          2 * rotation * normal * normal.transpose() / normal.squaredNorm();
    }
    double by_chance = 0;
    for (int depth = 61; depth <= 64; ++depth) {
      std::vector<group_composition::Matrix> products;
      std::vector<group_composition::Matrix> outputs;
      for (const group_composition::GroupWord& word :
           group.DrawWords(group_composition::kWordsADepth, depth, random)) {
        group_composition::Matrix block =
            group_composition::Matrix::Identity(d + 2, d + 2);
        block.topLeftCorner(d, d) = products.emplace_back(group.Product(word));
        outputs.emplace_back(3 * rotation * block * rotation.transpose());
      }
      const group_composition::Reading planted =
          group_composition::ReadOutputs(outputs, products);
      EXPECT_EQ(planted.recovery, 1) << name;
      EXPECT_NEAR(planted.effective_rank, d, 1e-6) << name;
      random.Shuffle(products);
      by_chance +=
          group_composition::ReadOutputs(outputs, products).recovery / 4;
      EXPECT_EQ(group_composition::ReadOutputs(
                    std::vector<group_composition::Matrix>(
                        group_composition::kWordsADepth, 0 * outputs[0]),
                    products)
                    .recovery,
                0);
    }
    // A word's parity can halve the elements that one depth reaches.
    EXPECT_LT(by_chance, 0.05 + 2.0 / order) << name;
  }
}

}  // namespace
}  // namespace temper::experiments
