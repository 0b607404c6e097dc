#include "coordinator/schedule/heads.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "coordinator/schedule/submission.h"
#include "coordinator/state/decision.h"
#include "coordinator/state/state.h"

namespace temper::coordinator {
namespace {

// Null unless the head's PR came from the repository, and no other ref is at
// it.
const v1::Pr* OwnPrOf(const State& state, const v1::Head& head) {
  if (head.pr() == 0) return nullptr;
  const v1::Pr& pr = state.prs().at(head.pr());
  const bool shared = std::ranges::any_of(
      state.index(head.campaign()).heads, [&](const auto& other) {
        const v1::Head& theirs = other.second;
        return theirs.ref() != head.ref() && theirs.pr() == head.pr() &&
               !theirs.skipped() && theirs.error().empty();
      });
  return pr.commit().fetched() && !shared ? &pr : nullptr;
}

// A push may go back to a recipe that a later one had superseded.
absl::Status Revive(v1::Pr pr, Decision& decision) {
  if (!pr.commit().fetched()) return absl::OkStatus();
  if (StateOfPr(decision.state, pr) == v1::PR_STATE_CANCELLED) {
    RETURN_IF_ERROR(RetryPr(pr, decision));
  }
  pr.clear_superseded_by();
  decision.change.prs.push_back(std::move(pr));
  return absl::OkStatus();
}

}  // namespace

bool WithdrawHead(const v1::Head& head, Decision& decision) {
  const v1::Pr* pr = OwnPrOf(decision.state, head);
  const size_t before = decision.change.runs.size();
  // A finished PR stays on the board, since its compute is already spent.
  if (pr != nullptr) CancelPr(*pr, decision).IgnoreError();
  return decision.change.runs.size() > before;
}

absl::Status SubmitHead(v1::Head head, v1::Pr pr, Decision& decision) {
  const State& state = decision.state;
  if (state.campaigns().at(head.campaign()).closed()) {
    return absl::FailedPreconditionError(
        absl::StrCat("campaign ", head.campaign(), " is closed"));
  }
  pr.set_parent(head.pr());
  ASSIGN_OR_RETURN(const int number, SubmitPr(std::move(pr), decision));
  if (state.prs().contains(number)) {
    RETURN_IF_ERROR(Revive(state.prs().at(number), decision));
  }
  const v1::Pr* earlier = OwnPrOf(state, head);
  if (earlier != nullptr && number != head.pr()) {
    WithdrawHead(head, decision);
    decision.change.prs.emplace_back(*earlier).set_superseded_by(number);
    decision.Record(v1::EVENT_KIND_PR_SUPERSEDED, head.campaign(), head.pr());
  }
  head.set_pr(number);
  head.clear_error();
  head.clear_will_retry();
  decision.change.heads.push_back(std::move(head));
  return absl::OkStatus();
}

}  // namespace temper::coordinator
