#include "common/base/random.h"

#include <set>

#include "common/spec/seeds.h"
#include "tests/support/testing.h"

namespace temper {
namespace {

using testing::ElementsAre;

// The expected values are CPython's.
TEST(RandomTest, DrawsAsPythonDoes) {
  EXPECT_THAT(Random(1234).Sample(8, 6), ElementsAre(7, 0, 6, 5, 4, 2));
  EXPECT_THAT(Random(uint64_t{1} << 40).Sample(300, 4),
              ElementsAre(53, 180, 33, 218));
  EXPECT_EQ(Random(0).Uniform(), 0.8444218515250481);
  EXPECT_EQ(Random(5, 1, 2).Uniform(), 0.09776815935842975);
}

TEST(SeedsTest, EverySecretSeedDiffersAndPublicOnesIgnoreTheSecret) {
  std::set<uint64_t> seeds;
  for (const char* secret : {"a", "b"}) {
    for (const auto split : {v1::SPLIT_HELDOUT, v1::SPLIT_SEALED}) {
      for (const int replicate : {0, 1}) {
        const v1::Seeds drawn = spec::DeriveSeeds(secret, split, replicate);
        EXPECT_TRUE(seeds.insert(drawn.topology()).second);
        EXPECT_TRUE(seeds.insert(drawn.training()).second);
        EXPECT_EQ(seeds.insert(drawn.split()).second, replicate == 0);
      }
    }
    EXPECT_EQ(spec::DeriveSeeds(secret, v1::SPLIT_PUBLIC, 0).topology(), 1234U);
    EXPECT_EQ(spec::DeriveSeeds(secret, v1::SPLIT_PUBLIC, 0).training(),
              spec::DeriveSeeds("", v1::SPLIT_PUBLIC, 0).training());
  }
  // Python: hmac.digest(b"a", b"topology/heldout/0", "sha256"), top 63 bits.
  EXPECT_EQ(spec::DeriveSeeds("a", v1::SPLIT_HELDOUT, 0).topology(),
            7911467399804954109U);
}

}  // namespace
}  // namespace temper
