// What the commands that submit PRs share.
#pragma once

#include <string>
#include <vector>

#include "client/commands/commands.h"
#include "client/connection.h"

namespace temper {

// The name that an admin's PRs go by.
std::string AuthorOf(const Arguments& arguments);

// The recipe in `file` with its attachments, and the author, campaign, parent
// and priority of `arguments`.
absl::StatusOr<v1::SubmitRequest> MakeSubmission(
    const Arguments& arguments, const std::string& file,
    const std::vector<std::string>& overrides);

// Shows their progress until the runs that their authors asked for have ended.
absl::StatusOr<std::vector<v1::Pr>> AwaitPrs(Connection& connection,
                                             const std::vector<int>& numbers);

// ABORTED unless every PR got its scores.
absl::Status RequireScored(const std::vector<v1::Pr>& prs);

}  // namespace temper
