// The real scheduler and store, driven by hand under a fake clock.
#pragma once

#include <memory>
#include <string>

#include "coordinator/schedule/attempt.h"
#include "coordinator/store/ledger.h"
#include "coordinator/view/board.h"
#include "tests/support/testing.h"

namespace temper::coordinator {

v1::Result Scored(double score);

// The matching game, with no base model to measure first.
v1::Campaign WithoutBase();

v1::Pr By(const std::string& author);

class Bench : public testing::Test {
 protected:
  static constexpr absl::Duration kLease = absl::Seconds(30);

  Bench() { Restart(); }

  // Closes the store and opens it again.
  void Restart();

  // Opens the campaign "c" of the matching game, and measures its base model.
  void OpenGame();
  void Open(v1::Campaign campaign, const std::string& name = "c");

  absl::StatusOr<int> Submit(const std::string& recipe, v1::Pr pr = {});
  absl::Status Change(absl::Status (*decide)(const v1::Pr&, Decision&), int pr);

  // The attempt that `worker` is granted. Its run is 0 if there is none.
  v1::AttemptId Grant(const std::string& worker,
                      const v1::Machine& machine = {});
  // Whether the attempt should go on.
  bool Report(const std::string& worker, const v1::AttemptId& id,
              v1::Report report = {});
  // Grants the next run and reports `result` for it. Returns its id.
  int Complete(const v1::Result& result);
  // The same, with a result that depends on the run and takes time. Returns the
  // run as it ended, or one with the id 0.
  v1::Run Work(const std::function<v1::Result(const v1::Run&)>& result,
               double seconds = 0);

  v1::Campaign CampaignNow() const;

  v1::Run RunOf(int id) const;
  v1::Pr Shown(int pr) const;
  v1::Board BoardOf(v1::Split split) const;

  TempFolder folder_;
  FakeClock clock_;
  Policy policy_ = {.lease = kLease, .backoff = absl::ZeroDuration()};
  Caller caller_ = {"worker", v1::ROLE_HELDOUT_WORKER};
  rocksdb::Env* env_ = nullptr;
  std::unique_ptr<Ledger> ledger_;
};

}  // namespace temper::coordinator
