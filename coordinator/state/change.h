// A change to what the coordinator knows.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "temper/v1/access.pb.h"
#include "temper/v1/launch.pb.h"
#include "temper/v1/research.pb.h"
#include "temper/v1/resources.pb.h"
#include "temper/v1/study.pb.h"

namespace temper::coordinator {

struct LogPiece {
  int run = 0;
  int64_t offset = 0;
  std::string bytes;
};

// The launcher, as far as scheduling needs to know it.
struct LauncherFacts {
  std::string scheduler;
  int max_jobs = 0;  // 0 if there is none.
  int gpus = 0;      // Of one job, at most.
};

// Keys of background errors ("troubles"). The last two are followed by a
// campaign's name.
inline constexpr const char* kLauncherTrouble = "launcher";
inline constexpr const char* kFetchTrouble = "fetch/";
inline constexpr const char* kPostTrouble = "post/";

// A campaign to remove, with all its records.
struct Deletion {
  std::string campaign;
  std::vector<int> prs;
  std::vector<int> runs;
  std::vector<int> hypotheses;
  std::vector<int> notes;
  std::vector<std::string> attachments;  // Those that nothing else uses.
};

// Whole records that replace those with the same key. Stored in one batch.
struct Change {
  std::vector<v1::Campaign> campaigns;
  std::vector<v1::Pr> prs;
  std::vector<v1::Run> runs;
  std::vector<v1::Study> studies;
  std::vector<v1::Hypothesis> hypotheses;
  std::vector<v1::Token> tokens;
  std::vector<v1::Note> notes;
  std::vector<v1::Head> heads;
  std::vector<v1::Launch> launches;
  std::vector<v1::Event> events;
  std::vector<LogPiece> logs;
  std::map<int, v1::Detail> details;               // By run.
  std::map<std::string, std::string> attachments;  // By digest.
  std::map<std::string, v1::Receipt> receipts;     // By caller and request id.
  std::optional<Deletion> deletion;
  std::optional<v1::Counters> counters;  // Needed with a deletion.
  // Runs with only a newer lease or progress. Not stored: a restart renews
  // every lease anyway.
  std::vector<v1::Run> renewed;
  // Not stored either: workers soon call again.
  std::vector<v1::Worker> workers;
  std::vector<std::string> workers_gone;
  // Not stored either: their background threads soon report them again.
  std::optional<LauncherFacts> launcher;
  std::map<std::string, std::string> troubles;  // Empty clears the error.
};

}  // namespace temper::coordinator
