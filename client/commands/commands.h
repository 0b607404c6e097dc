// The CLI's commands. docs/cli.md says what each does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/local_fleet.h"
#include "client/study/design.h"
#include "common/seeds.h"
#include "common/selftest_options.h"

namespace temper {

// Every flag of every command, at its default.
struct Arguments {
  bool json = false;
  std::string file;
  std::string campaign;  // A file for commands without a server, else a name.
  std::vector<std::string> overrides;
  bool show_tokens = false;
  uint64_t seed = kPublicSeed;
  int ranks = 0;
  int gpus = 0;
  std::string folder;
  int pr = 0;
  std::vector<int> prs;
  int parent = 0;
  std::string author;
  bool wait = false;
  bool follow = false;
  std::string split;
  int topology = 1;
  int64_t since = 0;
  std::string model;
  std::string task;
  std::string train;
  std::string questions;
  LocalFleet::Options fleet;
  std::string name;  // Of a token, a worker, a study, an idea or a shell.
  std::string role = "submitter";
  int priority = 0;
  bool post_hoc = false;
  std::optional<int> limit;
  std::optional<int> runs;
  std::vector<std::string> pair;
  bool files = false;
  bool shared_only = false;
  bool lower_is_better = false;
  double margin = 0.01;
  Design design;
  std::string metric = "score";
  int hypothesis = 0;
  std::string format;
  bool no_weights = false;
  bool adapter = false;
  SelfTestFlags selftest;
  bool force = false;
  bool launcher = false;
  std::string git;
  std::string ref = "HEAD";
  std::string revision;
  std::string text;
  int budget = 0;
  int parallel = 0;
};

// Each prints its result on standard output, as one JSON document if asked.
absl::Status Demo(const Arguments& arguments);
absl::Status Up(const Arguments& arguments);

absl::Status CreateCampaign(const Arguments& arguments);
absl::Status ListCampaigns(const Arguments& arguments);
absl::Status ShowCampaign(const Arguments& arguments);
absl::Status CloseCampaign(const Arguments& arguments);
absl::Status PauseCampaign(const Arguments& arguments);
absl::Status ResumeCampaign(const Arguments& arguments);
absl::Status UnsealCampaign(const Arguments& arguments);
absl::Status Report(const Arguments& arguments);

absl::Status Check(const Arguments& arguments);
absl::Status ShowTopology(const Arguments& arguments);
absl::Status RunRecipe(const Arguments& arguments);
absl::Status ScoreWeights(const Arguments& arguments);
absl::Status Init(const Arguments& arguments);
absl::Status Fetch(const Arguments& arguments);
absl::Status Completion(const Arguments& arguments);

absl::Status Submit(const Arguments& arguments);
absl::Status Wait(const Arguments& arguments);
absl::Status Show(const Arguments& arguments);
absl::Status Cancel(const Arguments& arguments);
absl::Status Retry(const Arguments& arguments);
absl::Status Place(const Arguments& arguments);
absl::Status Prioritize(const Arguments& arguments);
absl::Status Replicate(const Arguments& arguments);
absl::Status List(const Arguments& arguments);

absl::Status Logs(const Arguments& arguments);
absl::Status Export(const Arguments& arguments);

absl::Status ShowBoard(const Arguments& arguments);
absl::Status Queue(const Arguments& arguments);
absl::Status Workers(const Arguments& arguments);
absl::Status Events(const Arguments& arguments);

absl::Status Calibrate(const Arguments& arguments);
absl::Status Compare(const Arguments& arguments);
absl::Status Sweep(const Arguments& arguments);
absl::Status AnalyzeStudy(const Arguments& arguments);
absl::Status RegisterHypothesis(const Arguments& arguments);
absl::Status ShowHypothesis(const Arguments& arguments);

absl::Status Ideas(const Arguments& arguments);
absl::Status Note(const Arguments& arguments);
absl::Status Tree(const Arguments& arguments);
absl::Status Source(const Arguments& arguments);
absl::Status Heads(const Arguments& arguments);
absl::Status ShowBrief(const Arguments& arguments);
absl::Status Schema(const Arguments& arguments);
absl::Status Mcp(const Arguments& arguments);
absl::Status RunPlan(const Arguments& arguments);

absl::Status Drain(const Arguments& arguments);
absl::Status Launches(const Arguments& arguments);
absl::Status CreateToken(const Arguments& arguments);
absl::Status ListTokens(const Arguments& arguments);
absl::Status RevokeToken(const Arguments& arguments);
absl::Status Backup(const Arguments& arguments);
absl::Status Restore(const Arguments& arguments);
absl::Status CheckMachine(const Arguments& arguments);
absl::Status SelfTest(const Arguments& arguments);

}  // namespace temper
