#include "common/net/transfer.h"

#include "tests/support/testing.h"

namespace temper::net {
namespace {

class TransferTest : public testing::Test {
 protected:
  void SetUp() override {
    folder_.Write("from/empty", "");
    folder_.Write("from/large", large_);
    ASSERT_OK(SendFolder(folder_.path() / "from", [&](v1::FileChunk chunk) {
      chunks_.push_back(std::move(chunk));
      return true;
    }));
  }

  absl::Status Receive() {
    FolderReceiver receiver(folder_.path() / "to/");
    absl::Status status;
    for (const v1::FileChunk& chunk : chunks_) {
      status.Update(receiver.Add(chunk));
    }
    return status.ok() ? receiver.Finish() : status;
  }

  TempFolder folder_;
  const std::string large_ = std::string(2 << 20, 'x');
  std::vector<v1::FileChunk> chunks_;
};

TEST_F(TransferTest, FilesArriveWhole) {
  ASSERT_OK(Receive());
  EXPECT_THAT(ListFolder(folder_.path() / "to"),
              testing::ElementsAre("empty", "large"));
  EXPECT_TRUE(ReadFile(folder_.path() / "to/large").value() == large_);
}

TEST_F(TransferTest, DamageLeavesNothingBehind) {
  (*chunks_[1].mutable_data())[7] = 'y';
  EXPECT_TRUE(absl::IsDataLoss(Receive()));
  chunks_.pop_back();
  EXPECT_TRUE(absl::IsDataLoss(Receive()));
  chunks_[0].set_name("../outside");
  EXPECT_THAT(Receive(), IsRefused("not a plain file name"));
  EXPECT_THAT(ListFolder(folder_.path()), testing::ElementsAre("from"));
}

}  // namespace
}  // namespace temper::net
