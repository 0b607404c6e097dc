#include "common/run/folder_checksums.h"

#include "common/base/digest.h"
#include "common/run/cache.h"
#include "tests/support/damage.h"
#include "tests/support/testing.h"

namespace temper::run {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

TEST(ChecksumsTest, DamageToAnyPieceOfALargeFileIsFound) {
  constexpr int64_t kBytes = (128 << 20) + 5;
  const TempFolder folder;
  const Path large = folder.Write("large", "");
  const Path empty = folder.Write("empty", "");
  std::filesystem::resize_file(large, kBytes);
  const Path record = folder.path() / kChecksumsFile;
  ASSERT_OK(WriteChecksums(folder.path(), record));
  EXPECT_THAT(Sha256OfFiles({large, empty}, IgnoreProgress).value(),
              ElementsAre(Sha256OfFile(large).value(), Sha256Hex("")));
  File file = File::Open(large, O_WRONLY).value();
  for (const int64_t offset : {int64_t{0}, int64_t{64} << 20, kBytes - 1}) {
    for (const char byte : {'\1', '\0'}) {
      ASSERT_OK(file.Seek(offset));
      ASSERT_OK(file.Write({&byte, 1}));
      EXPECT_EQ(VerifyChecksums(folder.path(), record).ok(), byte == 0);
    }
  }
}

TEST(ChecksumsTest, ADamagedRecordVouchesForNothing) {
  for (const FileDamage damage : kEveryFileDamage) {
    const TempFolder folder;
    folder.Write("file", "some bytes");
    const Path record = folder.path() / kChecksumsFile;
    ASSERT_OK(WriteChecksums(folder.path(), record));
    DamageFile(record, damage);
    EXPECT_TRUE(absl::IsDataLoss(VerifyChecksums(folder.path(), record)));
  }
}

TEST(CacheCheckTest, NamesEachDamagedFileOnce) {
  for (const FileDamage damage : kEveryFileDamage) {
    const TempFolder cache;
    cache.Write("transcripts/no-checksums/tokens.json", "");
    std::vector<Path> files;
    for (const char* name :
         {"practice-1/model.safetensors", "transcripts/a/tokens.json",
          "checkpoints/a/snapshot-2/model.safetensors",
          "checkpoints/a/step-000000003/rank-0.safetensors"}) {
      const Path folder =
          files.emplace_back(cache.Write(name, "some bytes")).parent_path();
      ASSERT_OK(WriteFile(folder / "sound", "other bytes"));
      ASSERT_OK(WriteChecksums(folder, folder / kChecksumsFile));
    }
    EXPECT_THAT(DamagedCacheFiles(cache.path()), ElementsAre());
    std::vector<testing::Matcher<std::string>> expected;
    for (const Path& file : files) {
      DamageFile(file, damage);
      expected.push_back(StartsWith(
          file.string() +
          (damage == FileDamage::kDeleted ? " is missing" : " is damaged")));
    }
    EXPECT_THAT(DamagedCacheFiles(cache.path()),
                testing::ElementsAreArray(expected));
  }
}

}  // namespace
}  // namespace temper::run
