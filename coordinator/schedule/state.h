// What the coordinator knows, and a change to it. Neither does I/O.
#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "temper/v1/resources.pb.h"

namespace temper {

struct LogPiece {
  int run = 0;
  int64_t offset = 0;
  std::string bytes;
};

// Whole records that replace those with the same key. Stored in one batch.
struct Change {
  std::vector<v1::Campaign> campaigns;
  std::vector<v1::Pr> prs;
  std::vector<v1::Run> runs;
  std::vector<v1::Event> events;
  std::vector<LogPiece> logs;
  std::map<int, v1::Detail> details;               // By run.
  std::map<std::string, std::string> attachments;  // By digest.
  // Runs with only a newer lease or progress. Not stored: a restart renews
  // every lease anyway.
  std::vector<v1::Run> renewed;
  // Not stored either: workers soon call again.
  std::vector<v1::Worker> workers;
  std::vector<std::string> workers_gone;
};

// Not thread-safe. Pointers into it last until the next Apply.
class State {
 public:
  void Apply(const Change& change);

  // NOT_FOUND says what there is instead.
  absl::StatusOr<const v1::Pr*> FindPr(int number) const;
  absl::StatusOr<const v1::Run*> FindRun(int id) const;
  // An empty name means the only open campaign or, with none open, the newest.
  absl::StatusOr<const v1::Campaign*> FindCampaign(std::string_view name) const;

  // Null if no PR of the campaign has this recipe.
  const v1::Pr* PrWithHash(const std::string& campaign,
                           const std::string& hash) const;
  // Oldest first. PR 0 has the measurements of the base model.
  std::vector<const v1::Run*> RunsOf(const std::string& campaign, int pr) const;
  // The base model's run that `run` must wait for, or null if it needs none.
  const v1::Run* BaselineFor(const v1::Run& run) const;

  const std::map<std::string, v1::Campaign>& campaigns() const {
    return campaigns_;
  }
  const std::map<int, v1::Pr>& prs() const { return prs_; }
  const std::map<int, v1::Run>& runs() const { return runs_; }
  const std::map<std::string, v1::Worker>& workers() const { return workers_; }
  // (rank, run id), in the order that they should start.
  const std::set<std::pair<int, int>>& queued() const { return queued_; }
  const std::set<int>& running() const { return running_; }
  int64_t last_cursor() const { return last_cursor_; }

 private:
  void Put(const v1::Run& run);

  std::map<std::string, v1::Campaign> campaigns_;
  std::map<int, v1::Pr> prs_;
  std::map<int, v1::Run> runs_;
  std::map<std::string, v1::Worker> workers_;
  int64_t last_cursor_ = 0;

  std::map<std::pair<std::string, std::string>, int> pr_by_hash_;
  std::map<std::pair<std::string, int>, std::set<int>> runs_by_pr_;
  std::set<std::pair<int, int>> queued_;
  std::set<int> running_;
};

// Follows from a PR's runs.
v1::PrState StateOfPr(const State& state, const v1::Pr& pr);

}  // namespace temper
