#include "coordinator/git/github_reporter.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "common/base/digest.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/subprocess.h"
#include "coordinator/git/github.h"
#include "coordinator/git/head_status.h"
#include "coordinator/state/change.h"
#include "coordinator/state/decision.h"
#include "coordinator/state/state.h"
#include "coordinator/view/view.h"

namespace temper::coordinator {
namespace {

constexpr absl::Duration kTurn = absl::Seconds(5);

std::string StatusKey(const HeadStatus& head_status) {
  return absl::StrCat(head_status.state, " ", head_status.description);
}

// A branch's comment stays with its commit, so it waits until there is a
// result.
bool NeedsComment(const v1::Head& head, const HeadStatus& head_status) {
  return head.posted_comment() != Sha256Hex(head_status.comment) &&
         (head_status.state != "pending" ||
          !head.ref().starts_with("refs/heads/"));
}

// Posts one head's status and comment, and records in the head what was posted.
class Post {
 public:
  Post(GitHub& github, const v1::Campaign& campaign, v1::Head& head)
      : github_(github),
        head_(head),
        repository_("/repos/" + campaign.watch().github()),
        context_("temper/" + campaign.name()),
        // An HMAC, so that no one can forge the marker before we first post it.
        marker_(absl::StrCat(
            "<!-- temper ",
            Sha256Hex(HmacSha256(campaign.secret(), "comment " + head.ref()))
                .substr(0, 24),
            " -->")) {}

  absl::Status Send(const HeadStatus& head_status) {
    while (!head_.stale_shas().empty()) {
      RETURN_IF_ERROR(SetStatus(*head_.stale_shas().rbegin(),
                                {"error", "superseded by a later push"}));
      head_.mutable_stale_shas()->RemoveLast();
    }
    if (head_.posted_status() != StatusKey(head_status)) {
      RETURN_IF_ERROR(SetStatus(head_.sha(), head_status));
      head_.set_posted_status(StatusKey(head_status));
    }
    if (NeedsComment(head_, head_status)) {
      RETURN_IF_ERROR(
          SetComment(absl::StrCat(marker_, "\n", head_status.comment)));
      head_.set_posted_comment(Sha256Hex(head_status.comment));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status SetStatus(const std::string& sha,
                         const HeadStatus& head_status) {
    // They come newest first.
    ASSIGN_OR_RETURN(
        const Json latest,
        github_.Find(
            absl::StrCat(repository_, "/commits/", sha, "/statuses"),
            [&](const Json& s) { return Member(s, "context") == context_; }));
    if (Member(latest, "state") == head_status.state &&
        Member(latest, "description") == head_status.description) {
      return absl::OkStatus();
    }
    return github_
        .Change("POST", absl::StrCat(repository_, "/statuses/", sha),
                {{"state", head_status.state},
                 {"description", head_status.description},
                 {"context", context_}})
        .status();
  }

  absl::Status SetComment(const std::string& body) {
    std::string_view number = head_.ref();
    const bool pull = absl::ConsumePrefix(&number, "refs/pull/") &&
                      absl::ConsumeSuffix(&number, "/head") &&
                      std::ranges::all_of(number, absl::ascii_isdigit);
    const std::string thread =
        pull ? absl::StrCat(repository_, "/issues/", number, "/comments")
             : absl::StrCat(repository_, "/commits/", head_.sha(), "/comments");
    if (head_.comment_id() == 0) {
      ASSIGN_OR_RETURN(Json comment, github_.Find(thread, [&](const Json& c) {
        const Json& text = Member(c, "body");
        return text.is_string() && text.get<std::string>().starts_with(marker_);
      }));
      if (comment.is_null()) {
        ASSIGN_OR_RETURN(comment,
                         github_.Change("POST", thread, {{"body", body}}));
      }
      if (!Member(comment, "id").is_number_integer()) {
        return absl::UnavailableError("GitHub gave a comment no id");
      }
      head_.set_comment_id(comment["id"]);
      if (comment["body"] == body) return absl::OkStatus();
    }
    const auto edited =
        github_.Change("PATCH",
                       absl::StrCat(repository_, pull ? "/issues" : "",
                                    "/comments/", head_.comment_id()),
                       {{"body", body}});
    if (absl::IsNotFound(edited.status())) {
      head_.clear_comment_id();  // It was deleted.
    }
    return edited.status();
  }

  GitHub& github_;
  v1::Head& head_;
  const std::string repository_;
  const std::string context_;
  const std::string marker_;
};

std::vector<std::pair<v1::Head, HeadStatus>> Unposted(
    const View& view, const std::string& campaign) {
  const auto& heads = view.state().index(campaign).heads;
  std::vector<std::pair<v1::Head, HeadStatus>> all;
  for (const auto& [ref, head] : heads) {
    if (head.skipped()) continue;
    HeadStatus head_status = StatusOfHead(view, head);
    if (head.stale_shas().empty() &&
        head.posted_status() == StatusKey(head_status) &&
        !NeedsComment(head, head_status)) {
      continue;
    }
    auto& stale = *all.emplace_back(head, std::move(head_status))
                       .first.mutable_stale_shas();
    // If another ref points at the commit, that ref's status applies to it.
    stale.erase(std::remove_if(stale.begin(), stale.end(),
                               [&](const std::string& sha) {
                                 return std::ranges::any_of(
                                     heads, [&](const auto& other) {
                                       return !other.second.skipped() &&
                                              other.second.sha() == sha;
                                     });
                               }),
                stale.end());
  }
  return all;
}

}  // namespace

void GitHubReporter::Tick() {
  for (const v1::Campaign& campaign : ledger_.Read(WatchedCampaigns)) {
    const v1::Watch& watch = campaign.watch();
    if (watch.github().empty()) continue;
    // A deleted campaign's name may come back, with another address.
    Destination& destination =
        destinations_
            .try_emplace(campaign.name() + " " + watch.github_api(),
                         GitHub(watch.github_api(), token_, ledger_.clock()))
            .first->second;
    if (ledger_.clock().Steady() < destination.due ||
        !destination.github.ready()) {
      continue;
    }
    ledger_.RecordBackgroundError(kPostTrouble + campaign.name(),
                                  Announce(campaign, destination));
    destination.due = ledger_.clock().Steady() + absl::Seconds(1);
  }
}

absl::Status GitHubReporter::Announce(const v1::Campaign& campaign,
                                      Destination& destination) {
  if (token_.empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("nothing is posted to GitHub: the coordinator has no ",
                     kGitHubTokenVariable));
  }
  const absl::Time start = ledger_.clock().Steady();
  auto unposted = ledger_.Read([&](const State& state) {
    return Unposted(View(state, v1::ROLE_VIEWER, ledger_.clock().Now()),
                    campaign.name());
  });
  absl::Status trouble;
  for (auto& [head, head_status] : unposted) {
    if (ledger_.clock().Steady() > start + kTurn || StopRequested()) break;
    Refusal& refusal = destination.refused[head.ref()];
    if (start < refusal.until) {
      trouble.Update(refusal.status);
      continue;
    }
    absl::Status sent = Annotate(
        Post(destination.github, campaign, head).Send(head_status), head.ref());
    RETURN_IF_ERROR(ledger_.Update([&](Decision& decision) {
      RETURN_IF_ERROR(decision.state.StillHas(campaign));
      decision.change.heads.push_back(head);
      return absl::OkStatus();
    }));
    if (absl::IsUnavailable(sent) && !destination.github.ready()) return sent;
    trouble.Update(sent);
    refusal = sent.ok()
                  ? Refusal()
                  : Refusal{sent, std::min(2 * refusal.pause, absl::Hours(1)),
                            start + refusal.pause};
  }
  return trouble;
}

}  // namespace temper::coordinator
