#include "tests/simulator/clients.h"

namespace temper::coordinator {
namespace {

template <typename Request>
Request ForPr(int pr) {
  Request request;
  request.set_pr(pr);
  return request;
}

std::string PhaseOf(const State& state) {
  const v1::Campaign& campaign = state.campaigns().at(kContested);
  return campaign.final().has_end_time() ? "ended"
         : campaign.has_final()          ? "in the final"
         : campaign.closed()             ? "closed"
                                         : "open";
}

}  // namespace

template <typename Response, typename Request>
Message Clients::Order(const char* what, const Caller& caller, Request request,
                       const std::vector<int>& revives) {
  request.set_request_id(absl::StrCat(++requests_));
  return [=, this](bool) {
    world_.promise.NoteCall(caller, revives);
    const std::string phase = world_.ledger().Read(PhaseOf);
    const auto reply = world_.Ask<Response>(caller, request);
    if (!reply.ok()) return absl::OkStatus();
    world_.Note(absl::StrCat(what, " (", phase, ")"),
                caller.name + ": " + request.ShortDebugString());
    if constexpr (std::is_same_v<Request, v1::SubmitRequest>) {
      world_.promise.NoteAccepted(reply->pr().number(), reply->pr().hash());
    }
    return absl::OkStatus();
  };
}

Caller Clients::Submitter() {
  return {world_.OneIn(2) ? "x" : "y", v1::ROLE_SUBMITTER};
}

Message Clients::Submit(const std::string& campaign,
                        const std::string& recipe) {
  v1::SubmitRequest request;
  request.set_campaign(campaign);
  *request.mutable_recipe() = FileOf(recipe);
  request.set_post_hoc(world_.OneIn(2));
  return Order<v1::SubmitResponse>("submit", Submitter(), request);
}

Message Clients::Hypothesis(const v1::Pr& pr) {
  v1::RegisterHypothesisRequest request;
  v1::Hypothesis& hypothesis = *request.mutable_hypothesis();
  hypothesis.set_campaign(pr.campaign());
  hypothesis.set_statement("it learns");
  hypothesis.add_arms()->set_name("a");
  hypothesis.mutable_arms(0)->set_pr(pr.number());
  hypothesis.set_seeds(2);
  hypothesis.set_aggregate("mean");
  hypothesis.set_confirm("a.score > 0");
  return Order<v1::RegisterHypothesisResponse>("hypothesis", Submitter(),
                                               request, {pr.number()});
}

Message Clients::Meddle() {
  const v1::Pr pr = world_.ledger().Read([&](const State& state) {
    const int count = state.prs().size();
    // Half of the time, one of the newest, which are still under way.
    const int among = world_.OneIn(2) ? std::min(count, 3) : count;
    return count == 0 ? v1::Pr()
                      : state.prs().at(count - world_.random.Below(among));
  });
  const int number = pr.number();
  if (number == 0) return [](bool) { return absl::OkStatus(); };
  const Caller caller =
      world_.OneIn(3) ? Admin() : Caller{pr.author(), v1::ROLE_SUBMITTER};
  const int kind = world_.random.Below(11);
  if (kind < 4) {
    return Order<v1::CancelResponse>("cancel", caller,
                                     ForPr<v1::CancelRequest>(number));
  }
  if (kind < 8) {
    return Order<v1::RetryResponse>("retry", caller,
                                    ForPr<v1::RetryRequest>(number), {number});
  }
  if (kind < 9) return Hypothesis(pr);
  auto request = ForPr<v1::ReplicateRequest>(number);
  request.set_runs(1);
  world_.promise.NoteReplicateAsked(number);
  return Order<v1::ReplicateResponse>("replicate", caller, request, {number});
}

Message Clients::RetryAsAdmin(int pr) {
  return Order<v1::RetryResponse>("retry", Admin(), ForPr<v1::RetryRequest>(pr),
                                  {pr});
}

Message Clients::Pause(bool paused) {
  v1::PauseCampaignRequest request;
  request.set_campaign(kContested);
  request.set_paused(paused);
  return Order<v1::PauseCampaignResponse>("pause or resume", Admin(), request);
}

Message Clients::Close() {
  v1::CloseCampaignRequest request;
  request.set_campaign(kContested);
  return Order<v1::CloseCampaignResponse>("close", Admin(), request);
}

}  // namespace temper::coordinator
