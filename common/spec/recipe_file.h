// Reading a recipe. docs/recipes.md is the reference.
#pragma once

#include <string>
#include <vector>

#include "common/formats/document.h"
#include "common/spec/attachments.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// Reads `file` with the KEY=VALUE `overrides`, for `campaign`: its task's
// options, its fixed keys and, if known, its model's layers. Recipes that mean
// the same come out equal. INVALID_ARGUMENT names the line and the fix.
absl::StatusOr<v1::Recipe> ParseRecipe(
    const v1::InputFile& file, const std::vector<std::string>& overrides,
    const v1::Campaign& campaign, Attachments* attachments = nullptr);

// Reads the files that the recipe names.
absl::StatusOr<Attachments> GatherAttachments(
    const v1::InputFile& file, const std::vector<std::string>& overrides,
    const FileSource& source = ThisDisk());

// Reads the keys of `root` without requiring any. For a campaign's `fixed`.
absl::StatusOr<v1::Recipe> ReadRecipeKeys(const formats::Node& root,
                                          const v1::Campaign& campaign,
                                          Attachments* attachments = nullptr);

}  // namespace temper::spec
