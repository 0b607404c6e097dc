#include "coordinator/store/verification.h"

#include "common/api/names.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "coordinator/schedule/deletion.h"
#include "coordinator/store/store.h"
#include "coordinator/store/weight_store.h"

namespace temper::coordinator {
namespace {

// A running coordinator may replace a file of the store while it is being
// opened.
constexpr int kTriesToOpen = 3;

std::set<std::string> AttachmentsNamedIn(const State& state) {
  std::set<std::string> digests;
  for (const auto& [name, campaign] : state.campaigns()) {
    digests.merge(AttachmentsOf(state, campaign));
  }
  return digests;
}

absl::Status VerifyRun(const Path& home, const Store& store, const v1::Run& run,
                       Verification& found) {
  ++found.runs;
  if (run.state() != v1::RUN_STATE_SCORED) return absl::OkStatus();
  RETURN_IF_ERROR(store.DetailOf(run.id()).status());
  if (!api::KeepsWeights(run)) return absl::OkStatus();
  const Path folder =
      home / kWeightStoreFolder / WeightsName(run.id(), run.attempt().number());
  absl::Status checked = CheckWeights(run, folder);
  // Asked afterwards, since a running coordinator may prune it at any time.
  if (!Exists(folder)) {
    ++found.weights_absent;
    return absl::OkStatus();
  }
  ++(run.attempt().weight_checksums().empty() ? found.weights_without_checksums
                                              : found.weights_checked);
  return checked;
}

}  // namespace

Verification VerifyHome(const Path& home) {
  Verification found;
  const auto sound = [&](const absl::Status& status) {
    if (!status.ok()) found.damage.emplace_back(status.message());
    return status.ok();
  };
  absl::StatusOr<std::unique_ptr<Store>> store;
  for (int tries = 0; tries < kTriesToOpen && !store.ok(); ++tries) {
    store = Store::OpenToVerify(home / kStoreFolder);
  }
  if (!sound(store.status())) return found;
  const absl::StatusOr<State> state = (*store)->Load();
  if (!sound(state.status())) return found;
  for (const std::string& digest : AttachmentsNamedIn(*state)) {
    sound((*store)->Attachment(digest).status());
  }
  for (const auto& [id, run] : state->runs()) {
    sound(VerifyRun(home, **store, run, found));
  }
  return found;
}

}  // namespace temper::coordinator
