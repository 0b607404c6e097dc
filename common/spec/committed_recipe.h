// The recipe in a commit.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/git_repository.h"
#include "temper/v1/client_service.pb.h"

namespace temper::spec {

inline constexpr const char* kDefaultRecipePath = "recipe.yaml";

// A submission of the recipe at `path` in the commit `sha`, with the files that
// it names. The title and hypothesis default to the commit's subject and body.
// INVALID_ARGUMENT means that the commit's contents are at fault.
absl::StatusOr<v1::SubmitRequest> SubmissionAt(
    const Repository& repository, const std::string& sha,
    const std::string& path, std::vector<std::string> overrides);

}  // namespace temper::spec
