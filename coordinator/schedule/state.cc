#include "coordinator/schedule/state.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "common/clock.h"
#include "common/status.h"
#include "common/text.h"

namespace temper {
namespace {

// Every run waits for the base model's, and finishing a PR beats starting one.
std::pair<int, int> QueueKey(const v1::Run& run) {
  const int rank = run.pr() == 0 ? 0 : run.split() != v1::SPLIT_PUBLIC ? 1 : 2;
  return {rank, run.id()};
}

}  // namespace

void State::Apply(const Change& change) {
  for (const v1::Campaign& campaign : change.campaigns) {
    campaigns_[campaign.name()] = campaign;
  }
  for (const v1::Pr& pr : change.prs) {
    prs_[pr.number()] = pr;
    pr_by_hash_[{pr.campaign(), pr.hash()}] = pr.number();
  }
  for (const v1::Run& run : change.renewed) Put(run);
  for (const v1::Run& run : change.runs) Put(run);
  for (const v1::Worker& worker : change.workers) {
    workers_[worker.id()] = worker;
  }
  for (const std::string& id : change.workers_gone) workers_.erase(id);
  if (!change.events.empty()) last_cursor_ = change.events.back().cursor();
}

void State::Put(const v1::Run& run) {
  runs_[run.id()] = run;
  runs_by_pr_[{run.campaign(), run.pr()}].insert(run.id());
  queued_.erase(QueueKey(run));
  running_.erase(run.id());
  if (run.state() == v1::RUN_STATE_QUEUED) queued_.insert(QueueKey(run));
  if (run.state() == v1::RUN_STATE_RUNNING) running_.insert(run.id());
}

absl::StatusOr<const v1::Pr*> State::FindPr(int number) const {
  const auto found = prs_.find(number);
  if (found != prs_.end()) return &found->second;
  return absl::NotFoundError(absl::StrCat(
      "there is no PR ", number,
      prs_.empty() ? "; none has been submitted"
                   : absl::StrCat("; the latest is ", prs_.rbegin()->first)));
}

absl::StatusOr<const v1::Run*> State::FindRun(int id) const {
  const auto found = runs_.find(id);
  if (found != runs_.end()) return &found->second;
  return absl::NotFoundError(absl::StrCat("there is no run ", id));
}

absl::StatusOr<const v1::Campaign*> State::FindCampaign(
    std::string_view name) const {
  std::vector<std::string> all;
  std::vector<std::string> open;
  for (const auto& [key, campaign] : campaigns_) {
    if (key == name) return &campaign;
    all.push_back(key);
    if (!campaign.closed()) open.push_back(key);
  }
  if (all.empty()) {
    return absl::NotFoundError(
        "there is no campaign yet; run `temper campaign create FILE`");
  }
  if (!name.empty()) {
    return absl::NotFoundError(absl::StrCat("there is no campaign '",
                                            name.substr(0, 70), "'; ",
                                            Suggest(name, all)));
  }
  if (open.size() > 1) {
    return BadInput("several campaigns are open; name one of ",
                    absl::StrJoin(open, ", "), " with --campaign");
  }
  if (open.size() == 1) return &campaigns_.at(open[0]);
  return &std::ranges::max_element(campaigns_, {}, [](const auto& entry) {
            return ToTime(entry.second.create_time());
          })->second;
}

const v1::Pr* State::PrWithHash(const std::string& campaign,
                                const std::string& hash) const {
  const auto found = pr_by_hash_.find({campaign, hash});
  return found == pr_by_hash_.end() ? nullptr : &prs_.at(found->second);
}

std::vector<const v1::Run*> State::RunsOf(const std::string& campaign,
                                          int pr) const {
  std::vector<const v1::Run*> runs;
  const auto found = runs_by_pr_.find({campaign, pr});
  if (found == runs_by_pr_.end()) return runs;
  for (const int id : found->second) runs.push_back(&runs_.at(id));
  return runs;
}

const v1::Run* State::BaselineFor(const v1::Run& run) const {
  if (run.pr() == 0) return nullptr;
  for (const v1::Run* base : RunsOf(run.campaign(), 0)) {
    if (base->split() == run.split()) return base;
  }
  return nullptr;
}

v1::PrState StateOfPr(const State& state, const v1::Pr& pr) {
  std::set<v1::RunState> seen;
  for (const v1::Run* run : state.RunsOf(pr.campaign(), pr.number())) {
    seen.insert(run->state());
  }
  if (seen.contains(v1::RUN_STATE_RUNNING)) return v1::PR_STATE_RUNNING;
  if (seen.contains(v1::RUN_STATE_QUEUED)) return v1::PR_STATE_QUEUED;
  if (seen.contains(v1::RUN_STATE_CANCELLED)) return v1::PR_STATE_CANCELLED;
  if (seen.contains(v1::RUN_STATE_FAILED)) return v1::PR_STATE_FAILED;
  return v1::PR_STATE_SCORED;
}

}  // namespace temper
