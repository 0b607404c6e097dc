// What must hold among a campaign and its clones, some of which are deleted.
// Every campaign of a storm descends from the first.
#pragma once

#include <map>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "coordinator/state/state.h"
#include "temper/v1/job.pb.h"

namespace temper::coordinator {

class Relatives {
 public:
  // An admin has asked for it, whether or not they got an answer.
  void NoteDeleteAsked(const std::string& campaign) {
    doomed_.insert(campaign);
  }
  bool MayBeGone(const std::string& campaign) const {
    return doomed_.contains(campaign);
  }

  // Held-out seeds are shared, and sealed ones are not.
  absl::Status CheckJob(const State& state, int run, const v1::Job& job);

  // After every step: no campaign is lost unasked, or has a second final.
  absl::Status Check(const State& state);

 private:
  struct Seen {
    std::string created;  // Its own key, which a namesake would not have.
    std::string finalists;
  };

  std::set<std::string> doomed_;
  std::map<std::string, Seen> seen_;
  std::map<int, uint64_t> heldout_seeds_;  // By replicate.
  std::map<uint64_t, std::string> sealed_owners_;
};

// INTERNAL if `reply` has the key of any campaign's secret seeds.
absl::Status CheckNoKeyIn(const google::protobuf::Message& reply,
                          const State& state);

}  // namespace temper::coordinator
