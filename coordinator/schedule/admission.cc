#include "coordinator/schedule/admission.h"

#include "absl/strings/str_format.h"
#include "common/base/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/schedule/forecast.h"
#include "coordinator/schedule/placement.h"

namespace temper::coordinator {
namespace {

Account AccountOf(const State& state, const std::string& campaign,
                  const std::string& author) {
  const auto& accounts = state.index(campaign).meter.accounts;
  const auto found = accounts.find(author);
  return found == accounts.end() ? Account() : found->second;
}

std::string Span(absl::Duration duration) {
  return FormatSeconds(absl::ToDoubleSeconds(duration));
}

}  // namespace

absl::Status CheckPrQuota(const State& state, const v1::Pr& pr) {
  const int quota = state.campaigns().at(pr.campaign()).quota_prs();
  const int active = AccountOf(state, pr.campaign(), pr.author()).active_prs;
  if (quota == 0 || active < quota) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      pr.author(), " has ", Count(active, "unfinished PR"), ", the quota of ",
      pr.campaign(), "; wait for one, or cancel one"));
}

absl::Status CheckComputeQuota(const State& state, const std::string& campaign,
                               const std::string& author, const Load& load) {
  const double quota = state.campaigns().at(campaign).quota_hours() * 3600;
  Account account = AccountOf(state, campaign, author);
  const double owed = state.index(campaign)
                          .meter.pace.Seconds(account.backlog += load)
                          .value_or(0);
  if (quota == 0 || account.seconds + owed <= quota) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrFormat("%s has used %s of compute, and this with their "
                      "unfinished runs needs about %s more; the "
                      "quota of %s is %s",
                      author, FormatSeconds(account.seconds),
                      FormatSeconds(owed), campaign, FormatSeconds(quota)));
}

absl::Status CheckDeadline(const Decision& decision, const v1::Pr& pr,
                           int runs) {
  const State& state = decision.state;
  const v1::Campaign& campaign = state.campaigns().at(pr.campaign());
  if (!campaign.has_deadline()) return absl::OkStatus();
  const absl::Duration left = ToTime(campaign.deadline()) - decision.now;
  if (left <= absl::ZeroDuration()) {
    return absl::FailedPreconditionError(
        absl::StrCat("the deadline of campaign ", campaign.name(), " was ",
                     FormatTime(campaign.deadline())));
  }
  const auto backlog =
      TimeForBacklog(state, campaign, decision.now, pr.recipe(), runs);
  if (!backlog) return absl::OkStatus();
  const absl::Duration needed =
      kDeadlineMargin *
      (*backlog +
       (campaign.has_final()
            ? absl::ZeroDuration()
            : *TimeForFinal(
                  state, campaign,
                  CapacityFor(state, campaign, decision.now).for_secrets)));
  if (needed <= left) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "%s: with the queue and the final "
      "it may need %s, and the deadline of %s is in %s",
      kCannotFinish, Span(needed), campaign.name(), Span(left)));
}

}  // namespace temper::coordinator
