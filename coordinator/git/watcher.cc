#include "coordinator/git/watcher.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/base/files.h"
#include "common/base/git_repository.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/spec/attachments.h"
#include "common/spec/committed_recipe.h"
#include "common/spec/recipe_identity.h"
#include "common/spec/submission.h"
#include "coordinator/schedule/admission.h"
#include "coordinator/schedule/heads.h"
#include "coordinator/state/change.h"
#include "coordinator/state/decision.h"
#include "coordinator/state/state.h"

namespace temper::coordinator {
namespace {

constexpr size_t kMaxErrorBytes = 2000;

// Whether the error is temporary: a quota, or a queue that may drain in time.
bool MayPass(const absl::Status& status) {
  return absl::IsResourceExhausted(status) ||
         status.message().starts_with(kCannotFinish);
}

std::vector<std::string> Refspecs(const v1::Watch& watch) {
  std::vector<std::string> specs;
  const auto add = [&](const std::string& pattern) {
    specs.push_back(absl::StrCat("+", pattern, ":", pattern));
  };
  if (watch.has_branch_prefix()) {
    add("refs/heads/" + watch.branch_prefix() + "*");
  }
  if (watch.pulls()) add("refs/pull/*/head");
  if (watch.merge_requests()) add("refs/merge-requests/*/head");
  return specs;
}

// The head's record once its ref has moved to `sha`.
v1::Head Moved(const v1::Head& earlier, const std::string& sha) {
  if (earlier.sha() == sha) return earlier;
  v1::Head head;
  head.set_campaign(earlier.campaign());
  head.set_ref(earlier.ref());
  head.set_sha(sha);
  head.set_pr(earlier.pr());
  for (const std::string& stale : earlier.stale_shas()) {
    if (stale != sha) head.add_stale_shas(stale);
  }
  if (earlier.posted_status().starts_with("pending")) {
    head.add_stale_shas(earlier.sha());
  }
  // A pull request has one comment, and a branch one on each commit.
  if (!head.ref().starts_with("refs/heads/")) {
    head.set_comment_id(earlier.comment_id());
  }
  return head;
}

}  // namespace

void Watcher::Tick() {
  for (const v1::Campaign& campaign : ledger_.Read(WatchedCampaigns)) {
    absl::Time& due = due_[campaign.name()];
    if (campaign.final().has_end_time() || ledger_.clock().Steady() < due) {
      continue;
    }
    ledger_.RecordBackgroundError(kFetchTrouble + campaign.name(),
                                  Poll(campaign));
    due = ledger_.clock().Steady() +
          absl::Seconds(campaign.watch().period().seconds());
  }
}

absl::Status Watcher::Poll(const v1::Campaign& campaign) {
  const Path folder = folder_ / campaign.name();
  ASSIGN_OR_RETURN(const Repository mirror, Repository::Mirror(folder));
  const absl::Status fetched =
      mirror.Fetch(campaign.watch().repository(), Refspecs(campaign.watch()),
                   /*shallow=*/false);
  // A git that was killed leaves its locks behind.
  if (absl::StrContains(fetched.message(), ".lock")) RemoveAll(folder);
  RETURN_IF_ERROR(fetched);
  ASSIGN_OR_RETURN(const auto refs, mirror.Refs());
  auto known = ledger_.Read(
      [&](const State& state) { return state.index(campaign.name()).heads; });
  const bool first_look = !known.contains("");
  absl::Status trouble;
  for (const auto& [ref, sha] : refs) {
    v1::Head& earlier = known[ref];
    if (ref != Printable(ref) ||
        (earlier.sha() == sha &&
         (earlier.skipped() || !earlier.will_retry()))) {
      continue;
    }
    earlier.set_campaign(campaign.name());
    earlier.set_ref(ref);
    v1::Head head = Moved(earlier, sha);
    // Skip old pull requests: a git host keeps their refs for ever.
    if (first_look && !ref.starts_with("refs/heads/")) {
      ASSIGN_OR_RETURN(const CommitFacts facts, mirror.Describe(sha));
      head.set_skipped(facts.time <
                       absl::FromUnixSeconds(campaign.create_time().seconds()));
    }
    trouble.Update(head.skipped() ? Keep(campaign, head)
                                  : Take(campaign, mirror, head));
  }
  for (auto& [ref, head] : known) {
    if (refs.contains(ref) || head.skipped() || ref != head.ref()) continue;
    head.set_skipped(true);
    trouble.Update(Keep(campaign, head));
  }
  if (!first_look || !trouble.ok()) return trouble;
  v1::Head looked;
  looked.set_campaign(campaign.name());
  looked.set_skipped(true);
  return Keep(campaign, looked);
}

absl::Status Watcher::Take(const v1::Campaign& campaign,
                           const Repository& mirror, v1::Head head) {
  absl::Status status = Submit(campaign, mirror, head);
  RETURN_IF_ERROR(ledger_.health());
  if (!MayPass(status) && !absl::IsInvalidArgument(status) &&
      !absl::IsFailedPrecondition(status)) {
    return status;
  }
  const std::string_view error = status.message().substr(0, kMaxErrorBytes);
  head.set_error(Printable(error.substr(0, error.find("; --post-hoc"))));
  head.set_will_retry(MayPass(status));
  return Keep(campaign, head);
}

absl::Status Watcher::Submit(const v1::Campaign& campaign,
                             const Repository& mirror, const v1::Head& head) {
  ASSIGN_OR_RETURN(
      const v1::SubmitRequest request,
      spec::SubmissionAt(mirror, head.sha(), campaign.watch().path(), {}));
  spec::Attachments attachments;
  v1::Pr pr;
  ASSIGN_OR_RETURN(*pr.mutable_recipe(),
                   spec::RecipeIn(request, campaign, attachments));
  pr.set_campaign(campaign.name());
  pr.set_hash(spec::RecipeHash(pr.recipe()));
  // A commit's author is unverified, so the prefix keeps it from impersonating
  // a token's name.
  pr.set_author("git:" + request.author());
  v1::Commit& commit = *pr.mutable_commit() = request.commit();
  commit.set_repository(campaign.watch().repository());
  commit.set_ref(head.ref());
  commit.set_fetched(true);
  const auto submit = [&](Decision& decision) {
    RETURN_IF_ERROR(decision.state.StillHas(campaign));
    decision.change.attachments = attachments.by_digest;
    return SubmitHead(head, pr, decision);
  };
  absl::Status status = ledger_.Update(submit);
  if (!MayPass(status)) return status;
  bool withdrew = false;
  RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
    RETURN_IF_ERROR(decision.state.StillHas(campaign));
    withdrew = WithdrawHead(head, decision);
    return absl::OkStatus();
  }));
  return withdrew ? ledger_.Update(submit) : status;
}

absl::Status Watcher::Keep(const v1::Campaign& campaign, const v1::Head& head) {
  return ledger_.Update([&](Decision& decision) {
    RETURN_IF_ERROR(decision.state.StillHas(campaign));
    decision.change.heads.push_back(head);
    return absl::OkStatus();
  });
}

}  // namespace temper::coordinator
