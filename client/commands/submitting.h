// What the commands that submit PRs share.
#pragma once

#include <string>
#include <vector>

#include "client/commands/shared_flags.h"
#include "client/connection.h"

namespace temper::client {

struct SubmissionFlags : CampaignFlags {
  // Adds all but --git and --ref.
  void AddTo(CLI::App& app) override;

  std::string file;
  std::vector<std::string> overrides;
  int parent = 0;
  std::string author;
  int priority = 0;
  bool post_hoc = false;
  bool wait = false;
  std::string git;
  std::string ref = "HEAD";
};

// The author of an admin's PRs: `named`, or else the Unix user's name.
std::string AuthorOf(const std::string& named);

// The recipe that `flags` name, with its attachments.
absl::StatusOr<v1::SubmitRequest> MakeSubmission(const SubmissionFlags& flags);

// The same for a recipe's file alone.
absl::StatusOr<v1::SubmitRequest> MakeSubmission(const std::string& campaign,
                                                 const std::string& file);

// Shows their progress until the runs that their authors asked for have ended.
absl::StatusOr<std::vector<v1::Pr>> AwaitPrs(Connection& connection,
                                             const std::vector<int>& numbers);

// ABORTED unless every PR got its scores.
absl::Status RequireScored(const std::vector<v1::Pr>& prs);

}  // namespace temper::client
