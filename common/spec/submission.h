// A recipe and its files, as a request to submit them.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/spec/attachments.h"
#include "temper/v1/client_service.pb.h"
#include "temper/v1/recipe.pb.h"
#include "temper/v1/resources.pb.h"
#include "temper/v1/task.pb.h"

namespace temper::spec {

// The name of `recipe` is its path in `source`.
absl::StatusOr<v1::SubmitRequest> SubmissionOf(
    const v1::InputFile& recipe, const std::vector<std::string>& overrides,
    const FileSource& source = ThisDisk());

// Parses the recipe of `request` for `campaign`. Fills in `attachments`.
absl::StatusOr<v1::Recipe> RecipeIn(const v1::SubmitRequest& request,
                                    const v1::Campaign& campaign,
                                    Attachments& attachments);

}  // namespace temper::spec
