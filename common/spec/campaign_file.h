// Reading a campaign. docs/recipes.md is the reference.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "common/formats/document.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// The model that Temper pretrains itself, and the default.
inline constexpr std::string_view kPracticeModel = "practice";

// Reads `file`, and the data files that it names relative to itself. Of the
// model only the name is set. A deadline given as a duration counts from `now`.
absl::StatusOr<v1::Campaign> ParseCampaign(
    const v1::InputFile& file, const std::vector<v1::TaskSpec>& tasks,
    absl::Time now);

// Reads the keys of the map `root` into `c`, which has its task. Files are
// looked for relative to `folder`.
absl::Status ReadCampaignKeys(const formats::Node& root, const Path& folder,
                              absl::Time now, v1::Campaign& c);

// The campaign's name, without reading the files that it names.
absl::StatusOr<std::string> NameInCampaignFile(const v1::InputFile& file);

// The campaign of a command that was given none.
v1::Campaign DefaultCampaign();

// Checks what does not depend on the file's form, and fills in the options'
// defaults. The coordinator calls it on whatever a client sends.
absl::Status CompleteCampaign(v1::Campaign& campaign);

// A model as a user names it, in the form that BaseModel holds. A folder is
// looked for relative to `folder`.
absl::StatusOr<std::string> ResolveModelName(std::string_view name,
                                             const std::string& folder);

}  // namespace temper::spec
