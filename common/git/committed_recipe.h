// The recipe in a commit.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/git/repository.h"
#include "temper/v1/client_service.pb.h"

namespace temper {

inline constexpr const char* kDefaultRecipePath = "recipe.yaml";

// A submission of the recipe at `path` in the commit `sha`, with the files that
// it names. Where it and `overrides` have no title or hypothesis, they are the
// commit's subject and body. INVALID_ARGUMENT is the commit's fault.
absl::StatusOr<v1::SubmitRequest> SubmissionAt(
    const Repository& repository, const std::string& sha,
    const std::string& path, std::vector<std::string> overrides);

}  // namespace temper
