// The store, on a disk that lets it down.
#include "common/spec/campaign_file.h"
#include "common/spec/llama_tensors.h"
#include "common/spec/task_options.h"
#include "google/protobuf/util/message_differencer.h"
#include "tests/coordinator/bench.h"
#include "tests/support/faulty_disk.h"

namespace temper::coordinator {
namespace {

using testing::HasSubstr;

class StoreTest : public Bench {
 protected:
  StoreTest() {
    env_ = disk_.env();
    Restart();
    Open(WithoutBase());
  }
  ~StoreTest() override { ledger_.reset(); }

  absl::StatusOr<int> Add() {
    return Submit(absl::StrCat("{lr: 1, steps: ", ++steps_, "}"));
  }
  int Prs() const {
    return ledger_->Read([](const State& state) { return state.prs().size(); });
  }

  FaultyDisk disk_;
  int steps_ = 0;
};

TEST_F(StoreTest, PowerLossLosesNothingAcknowledged) {
  for (int round = 1; round <= 5; ++round) {
    for (int i = 0; i < 10; ++i) ASSERT_OK(Add());
    const int scored = Complete(Scored(0.5));
    disk_.CutPower();
    EXPECT_FALSE(Add().ok());
    ledger_.reset();
    disk_.RestorePower();
    // Nor can the mark be counted on, since it is never synced.
    RemoveAll(folder_.path() / "ACKNOWLEDGED");
    Restart();
    ASSERT_EQ(Prs(), 10 * round);
    EXPECT_EQ(RunOf(scored).outcome().score(), 0.5);
  }
}

TEST_F(StoreTest, AFullDiskAcknowledgesNothingAndRecovers) {
  for (const bool only_at_sync : {false, true}) {
    ASSERT_OK(Add());
    const v1::AttemptId id = Grant("w");
    const int before = Prs();
    disk_.SetFull(true, only_at_sync);
    EXPECT_THAT(Add().status().message(), HasSubstr("disk is full"));
    clock_.Advance(2 * kLease);
    EXPECT_FALSE(ledger_->Tick().ok());
    EXPECT_FALSE(Add().ok());
    EXPECT_EQ(Prs(), before);

    disk_.SetFull(false);
    clock_.Advance(absl::Seconds(1));
    ASSERT_OK(ledger_->Tick());
    EXPECT_EQ(RunOf(id.run()).lost_attempts(), 0);
    v1::Report report;
    *report.mutable_result() = Scored(0.5);
    Report("w", id, report);
    EXPECT_EQ(RunOf(id.run()).state(), v1::RUN_STATE_SCORED);
    const int latest = Add().value();
    Restart();
    EXPECT_EQ(Prs(), latest);
    EXPECT_EQ(Shown(latest).recipe().steps(), steps_);
  }
}

TEST_F(StoreTest, DamageAnywhereInTheLogIsRefusedWithTheWayToRestore) {
  for (int i = 0; i < 20; ++i) ASSERT_OK(Add());
  ledger_.reset();
  Path log;
  for (const std::string& name : ListFolder(folder_.path())) {
    if (name.ends_with(".log")) log = folder_.path() / name;
  }
  const std::string whole = ReadFile(log).value();
  std::vector<std::string> damaged = {whole.substr(0, whole.size() / 2)};
  // A record's length is at its offsets 4 and 5, and the first one starts at 0.
  for (size_t at = 5; at < whole.size(); at += 97) {
    damaged.emplace_back(whole)[at] ^= 0x55;
  }
  damaged.emplace_back(whole).replace(whole.size() / 2, 512, 512, '\0');
  for (const std::string& bytes : damaged) {
    ASSERT_OK(WriteFile(log, bytes, {.sync = false}));
    ASSERT_THAT(Store::Open(folder_.path()).status().message(),
                HasSubstr("temper restore"));
  }
  ASSERT_OK(WriteFile(log, whole));
  Restart();
  EXPECT_EQ(Prs(), 20);
}

TEST(MigrationTest, WhatFormat1LackedIsFilledInOnce) {
  v1::Campaign now = spec::DefaultCampaign();
  v1::DecoderShape& shape = *now.mutable_model()->mutable_shape();
  shape.set_layers(2);
  v1::Campaign old = now;
  *shape.mutable_tensors() = spec::LlamaTensors(shape);
  old.set_name("old");
  old.clear_retrain();
  old.mutable_task()->set_scorer_version(1);
  spec::OptionSpecs& options = *old.mutable_task()->mutable_campaign_options();
  for (v1::OptionSpec& option : options) option.clear_for_public_runs();
  old.mutable_options()->erase(options.rbegin()->name());
  options.RemoveLast();
  v1::Pr pr;
  pr.set_number(900);
  pr.set_campaign("old");
  pr.set_post_hoc(true);
  const TempFolder folder;
  {
    Database database(folder.path(), nullptr);
    ASSERT_OK(database.Open());
    ASSERT_OK(database.Write({{"format", "1"},
                              {"campaign/old", old.SerializeAsString()},
                              {"pr/900", pr.SerializeAsString()}}));
  }
  now.set_name("old");
  for (int opening = 0; opening < 2; ++opening) {
    const State state = Store::Open(folder.path()).value()->Load().value();
    EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(
        state.campaigns().at("old"), now));
    EXPECT_EQ(state.prs().at(900).post_hoc_reason(), "it came after the close");
  }
  Database database(folder.path(), nullptr);
  ASSERT_OK(database.Open());
  EXPECT_EQ(database.Get("format").value(), "3");
}

TEST_F(StoreTest, ANewerFormatIsRefused) {
  ledger_.reset();
  {
    Database database(folder_.path(), nullptr);
    ASSERT_OK(database.Open());
    ASSERT_OK(database.Write({{"format", "4"}}));
  }
  EXPECT_THAT(Store::Open(folder_.path()).status().message(),
              HasSubstr("use a newer Temper"));
}

}  // namespace
}  // namespace temper::coordinator
