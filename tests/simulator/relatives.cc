#include "tests/simulator/relatives.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/simulator/entrants.h"

namespace temper::coordinator {

absl::Status Relatives::CheckJob(const State& state, int run,
                                 const v1::Job& job) {
  const v1::Run& stored = state.runs().at(run);
  const uint64_t seed = job.seeds().topology();
  const bool related =
      stored.campaign() == kContested || !job.campaign().cloned_from().empty();
  if (related && job.split() == v1::SPLIT_HELDOUT &&
      heldout_seeds_.try_emplace(stored.replicate(), seed).first->second !=
          seed) {
    return absl::InternalError("a clone has other held-out problems");
  }
  if (job.split() == v1::SPLIT_SEALED &&
      sealed_owners_.try_emplace(seed, stored.campaign()).first->second !=
          stored.campaign()) {
    return absl::InternalError("two campaigns have a sealed problem in common");
  }
  if (job.has_trained() &&
      (job.split() == v1::SPLIT_SEALED || stored.replicate() > 0)) {
    return absl::InternalError("a replicate or a sealed run did not train");
  }
  return absl::OkStatus();
}

absl::Status Relatives::Check(const State& state) {
  for (const auto& [name, seen] : seen_) {
    if (!state.campaigns().contains(name) && !MayBeGone(name)) {
      return absl::InternalError(absl::StrCat("campaign ", name, " is lost"));
    }
  }
  for (const auto& [name, campaign] : state.campaigns()) {
    Seen& seen = seen_[name];
    const std::string& created = campaign.sealed_secret();
    std::string finalists = campaign.has_final() ? "named" : "";
    for (const v1::Final::Heat& heat : campaign.final().heats()) {
      finalists += heat.SerializeAsString();
    }
    if (seen.created == created && !seen.finalists.empty() &&
        seen.finalists != finalists) {
      return absl::InternalError(absl::StrCat(name, " got a second final"));
    }
    seen = {created, finalists};
  }
  return absl::OkStatus();
}

absl::Status CheckNoKeyIn(const google::protobuf::Message& reply,
                          const State& state) {
  const std::string bytes = reply.SerializeAsString();
  for (const auto& [name, campaign] : state.campaigns()) {
    for (const std::string& key :
         {campaign.secret(), campaign.sealed_secret()}) {
      if (key.empty() || !absl::StrContains(bytes, key)) continue;
      return absl::InternalError(
          absl::StrCat(reply.GetTypeName(), " has a key of ", name));
    }
  }
  return absl::OkStatus();
}

}  // namespace temper::coordinator
