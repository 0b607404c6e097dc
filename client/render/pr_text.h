// A PR, its recipe and its results, for a terminal.
#pragma once

#include <string>
#include <vector>

#include "temper/v1/client_service.pb.h"

namespace temper::client {

// The settings that differ from their defaults, one a line.
std::string RecipeText(const v1::Recipe& recipe);

// A column for each outcome under its heading, a line for each of the task's
// metrics, and then the notes, which say if the first one's training blew up.
std::string OutcomesText(
    const v1::TaskSpec& task,
    const std::vector<std::pair<std::string, v1::Outcome>>& columns);

// What became of a submission, in a line.
std::string SubmittedText(const v1::SubmitResponse& reply);

// `parent` is null if the PR has none.
std::string PrText(const v1::GetPrResponse& reply,
                   const v1::GetPrResponse* parent);

}  // namespace temper::client
