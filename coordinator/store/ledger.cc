#include "coordinator/store/ledger.h"

#include "common/status.h"
#include "common/text.h"
#include "coordinator/schedule/attempt.h"
#include "coordinator/schedule/campaign.h"
#include "coordinator/schedule/fleet.h"
#include "coordinator/schedule/placement.h"

namespace temper {
namespace {

// A step that cannot be refused.
template <typename Step>
auto Always(Step step) {
  return [step](Decision& decision) {
    step(decision);
    return absl::OkStatus();
  };
}

}  // namespace

absl::StatusOr<std::unique_ptr<Ledger>> Ledger::Open(
    std::unique_ptr<Store> store, const Clock& clock, Policy policy) {
  std::unique_ptr<Ledger> ledger(new Ledger(std::move(store), clock, policy));
  RETURN_IF_ERROR(ledger->Load());
  return ledger;
}

absl::Status Ledger::Load() {
  ASSIGN_OR_RETURN(state_, store_->Load());
  loaded_ = clock_.Now();
  failure_ = absl::OkStatus();
  return Commit(Always(RenewAllLeases));
}

// The write that failed may be on disk all the same, so memory is read afresh.
absl::Status Ledger::Recover() {
  const absl::MutexLock lock(mutex_);
  if (failure_.ok() || clock_.Now() < next_recovery_) return failure_;
  next_recovery_ = clock_.Now() + absl::Seconds(1);
  RETURN_IF_ERROR(store_->Reopen());
  return Load();
}

absl::Status Ledger::Update(
    const std::function<absl::Status(Decision&)>& decide) {
  const absl::MutexLock lock(mutex_);
  RETURN_IF_ERROR(Commit(Always(ExpireLeases)));
  RETURN_IF_ERROR(Commit(Always(FailWithoutBaseline)));
  return Commit(decide);
}

absl::Status Ledger::Tick() {
  RETURN_IF_ERROR(Recover());
  std::vector<std::string> names;
  RETURN_IF_ERROR(Update(Always([&](Decision& decision) {
    NoteSilentWorkers(decision);
    for (const auto& [name, campaign] : state_.campaigns()) {
      if (!campaign.final().has_end_time()) names.push_back(name);
    }
  })));
  for (const std::string& name : names) {
    RETURN_IF_ERROR(Update(Always([&](Decision& decision) {
      const v1::Campaign& campaign = state_.campaigns().at(name);
      AdvanceCampaign(campaign, DevicesForFinal(campaign, decision.now),
                      decision);
    })));
  }
  return absl::OkStatus();
}

// Closing cannot be undone, so the fleet must not be judged at a bad moment:
// not while workers find their way back to a restarted coordinator, nor while
// they restart or sit out a quarantine.
int Ledger::DevicesForFinal(const v1::Campaign& campaign, absl::Time now) {
  if (!campaign.has_deadline()) return 0;
  const int devices = CapacityFor(state_, campaign, now).for_secrets;
  auto& [most, when] = peaks_[campaign.name()];
  if (devices >= most || now - when > absl::Minutes(10)) {
    most = devices;
    when = now;
  }
  return now - loaded_ < policy_.lease / 3 ? 0 : most;
}

void Ledger::NoteTrouble(const std::string& key, const absl::Status& status) {
  const absl::MutexLock lock(mutex_);
  state_.Apply({.troubles = {{key, Printable(status.message())}}});
}

int64_t Ledger::cursor() const {
  return Read([](const State& state) { return state.last_cursor(); });
}

absl::Time Ledger::loaded() const {
  return Read([&](const State&) { return loaded_; });
}

absl::Status Ledger::health() const {
  return Read([&](const State&) { return failure_; });
}

void Ledger::AwaitEvent(int64_t cursor, absl::Duration timeout) const {
  const auto newer = [&] { return state_.last_cursor() > cursor; };
  const absl::ReaderMutexLock lock(mutex_);
  mutex_.AwaitWithTimeout(absl::Condition(&newer), timeout);
}

absl::Status Ledger::Commit(
    const std::function<absl::Status(Decision&)>& decide) {
  RETURN_IF_ERROR(failure_);
  Decision decision(state_, policy_, clock_.Now());
  RETURN_IF_ERROR(decide(decision));
  failure_ = store_->Commit(decision.change);
  RETURN_IF_ERROR(failure_);
  state_.Apply(decision.change);
  if (on_work_ && !decision.change.events.empty() && !state_.queue().empty()) {
    on_work_();
  }
  return absl::OkStatus();
}

}  // namespace temper
