// A change to what the coordinator knows.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "temper/v1/access.pb.h"
#include "temper/v1/resources.pb.h"
#include "temper/v1/study.pb.h"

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
  std::vector<v1::Study> studies;
  std::vector<v1::Hypothesis> hypotheses;
  std::vector<v1::Token> tokens;
  std::vector<v1::Event> events;
  std::vector<LogPiece> logs;
  std::map<int, v1::Detail> details;               // By run.
  std::map<std::string, std::string> attachments;  // By digest.
  std::map<std::string, v1::Receipt> receipts;     // By caller and request id.
  // Runs with only a newer lease or progress. Not stored: a restart renews
  // every lease anyway.
  std::vector<v1::Run> renewed;
  // Not stored either: workers soon call again.
  std::vector<v1::Worker> workers;
  std::vector<std::string> workers_gone;
};

}  // namespace temper
