// The tasks that exist, and the options that each declares.
#pragma once

#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/formats/document.h"
#include "nlohmann/json_fwd.hpp"
#include "temper/v1/resources.pb.h"
#include "temper/v1/task.pb.h"

namespace temper::spec {

using OptionSpecs = google::protobuf::RepeatedPtrField<v1::OptionSpec>;
using OptionValues = google::protobuf::Map<std::string, v1::OptionValue>;

// The spec of every task under worker/runner/tasks/.
const std::vector<v1::TaskSpec>& BuiltInTasks();

// INVALID_ARGUMENT, with a suggestion, if none of `tasks` has `name`.
absl::StatusOr<v1::TaskSpec> FindTask(const std::vector<v1::TaskSpec>& tasks,
                                      std::string_view name);

// This build's spec of the task, if it has one, without what a campaign adds.
const v1::TaskSpec& BuiltInSpec(const v1::TaskSpec& stored);

// Whether the campaign option `name` is a small file that only secret runs may
// see.
bool IsSecretFile(const v1::TaskSpec& task, std::string_view name);

// Whether a user has named the file, and its task has yet to read it.
inline bool IsUnread(const v1::DataFile& file) {
  return !file.name().empty() && file.pieces().empty();
}

// The option whose file the questions of the split `option` come from: itself,
// the split before it, or "train" if they are set aside.
std::string SourceOfQuestions(const v1::Campaign& campaign,
                              const std::string& option);

// Reads the map `node` into `values`, omitting those that equal their default.
// The files that it names are read from `folder`.
absl::Status ReadOptions(const formats::Node& node, const OptionSpecs& specs,
                         const Path& folder, OptionValues& values);

// Checks `values` that did not come from ReadOptions, and adds the defaults.
absl::Status CompleteOptions(const OptionSpecs& specs, OptionValues& values);

// The value as a user would write it: of a file, only its name.
std::string FormatOption(const v1::OptionValue& value);

// The list or map that `value` holds, with every scalar a string. Null for
// none.
nlohmann::ordered_json JsonOption(const v1::OptionValue& value);

// The campaign's option, or else its default. Unset if the task has none such.
const v1::OptionValue& CampaignOption(const v1::Campaign& campaign,
                                      const std::string& name);

// Numbers, lists and maps stay so; the rest is as FormatOption gives it.
nlohmann::ordered_json OptionsToJson(const OptionValues& values);

// A user's file, for another program to parse.
absl::StatusOr<v1::InputFile> ReadInputFile(const Path& path);

}  // namespace temper::spec
