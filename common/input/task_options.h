// The tasks that exist, and the options that each declares.
#pragma once

#include <string>
#include <vector>

#include "common/files.h"
#include "common/input/document.h"
#include "nlohmann/json_fwd.hpp"
#include "temper/v1/task.pb.h"

namespace temper {

using OptionSpecs = google::protobuf::RepeatedPtrField<v1::OptionSpec>;
using OptionValues = google::protobuf::Map<std::string, v1::OptionValue>;

// The spec of every task under worker/tasks/.
const std::vector<v1::TaskSpec>& BuiltInTasks();

// INVALID_ARGUMENT, with a suggestion, if none of `tasks` has `name`.
absl::StatusOr<v1::TaskSpec> FindTask(const std::vector<v1::TaskSpec>& tasks,
                                      std::string_view name);

// Reads the map `node` into `values`, less what equals its default. The files
// that it names are read from `folder`.
absl::Status ReadOptions(const Node& node, const OptionSpecs& specs,
                         const Path& folder, OptionValues& values);

// Checks `values` that did not come from ReadOptions, and adds the defaults.
absl::Status CompleteOptions(const OptionSpecs& specs, OptionValues& values);

// The value as a user would write it: of a file, only its name.
std::string FormatOption(const v1::OptionValue& value);

// Numbers stay numbers; the rest is as FormatOption gives it.
nlohmann::ordered_json OptionsToJson(const OptionValues& values);

// A user's file, for another program to parse.
absl::StatusOr<v1::InputFile> ReadInputFile(const Path& path);

}  // namespace temper
