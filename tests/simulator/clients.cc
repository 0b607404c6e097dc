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
      world_.promise.NoteAccepted(reply->pr());
    }
    if constexpr (std::is_same_v<Request, v1::CloneCampaignRequest>) {
      for (const v1::Pr& pr : reply->prs()) world_.promise.NoteAccepted(pr);
    }
    return world_.ledger().Read(
        [&](const State& state) { return CheckNoKeyIn(*reply, state); });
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
    return count == 0
               ? v1::Pr()
               : std::next(state.prs().rbegin(), world_.random.Below(among))
                     ->second;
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

std::string Clients::SomeCampaign() {
  return world_.OneIn(3) ? kContested : SomeClone();
}

std::string Clients::SomeClone() {
  return world_.OneIn(2) ? "clone-a" : "clone-b";
}

Message Clients::Edit() {
  v1::EditCampaignRequest request;
  request.set_campaign(SomeCampaign());
  request.add_changes(world_.random.Choice(std::vector<std::string>{
      "deadline=1000h", "deadline=null", "quota.prs=3", "quota=null",
      "time_limit=1h", "goal=Learn it", "finalists=1", "closed=false"}));
  return Order<v1::EditCampaignResponse>("edit", Admin(), request);
}

// As the CLI does, it reads the original and its data first.
Message Clients::Clone() {
  v1::CloneCampaignRequest request;
  request.set_original(SomeCampaign());
  request.set_top(world_.random.Below(4));
  v1::GetCampaignSourceRequest source;
  source.set_campaign(request.original());
  const auto original =
      world_.Ask<v1::GetCampaignSourceResponse>(Admin(), source);
  if (!original.ok()) return [](bool) { return absl::OkStatus(); };
  v1::Campaign& clone = *request.mutable_campaign() = original->campaign();
  clone.set_name(SomeClone());
  clone.clear_paused();
  clone.set_retrain(world_.OneIn(2));
  const Message open =
      Order<v1::CloneCampaignResponse>("clone", Admin(), request);
  return [=, this](bool answered) {
    RETURN_IF_ERROR(world_.ledger().Read(
        [&](const State& state) { return CheckNoKeyIn(*original, state); }));
    for (const std::string& piece :
         clone.options().at("rows").data().pieces()) {
      v1::ReadDataRequest read;
      read.set_campaign(kContested);
      read.set_sha256(piece);
      const auto data = world_.Ask<v1::ReadDataResponse>(Admin(), read);
      if (!data.ok() || data->piece() != kTrainingData) {
        return absl::InternalError("the first campaign has lost its data");
      }
    }
    return open(answered);
  };
}

Message Clients::Delete() {
  v1::DeleteCampaignRequest request;
  request.set_campaign(SomeClone());
  const Message remove =
      Order<v1::DeleteCampaignResponse>("delete", Admin(), request);
  return [=, this](bool answered) {
    world_.promise.relatives().NoteDeleteAsked(request.campaign());
    return remove(answered);
  };
}

Message Clients::Close(const std::string& campaign) {
  v1::CloseCampaignRequest request;
  request.set_campaign(campaign);
  return Order<v1::CloseCampaignResponse>("close", Admin(), request);
}

}  // namespace temper::coordinator
