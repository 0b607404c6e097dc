// The folder through which a runner and its supervisor talk. Secrets travel in
// these files, never in a process's arguments.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "common/base/files.h"

namespace google::protobuf {
class Message;
}

namespace temper::run {

// Written by the supervisor.
inline constexpr std::string_view kJobFile = "job.json";  // A v1::Job.
// Another run's weights, to score instead of training any.
inline constexpr std::string_view kStoredFolder = "stored";

// Written by a worker once the run has a result: the checksums of the files
// that a restarted worker would deliver.
inline constexpr std::string_view kSpoolChecksumsFile = "spool-checksums.json";

// Written by the runner.
inline constexpr std::string_view kLogFile = "log.txt";
inline constexpr std::string_view kProgressFile = "progress.json";
inline constexpr std::string_view kResultFile = "result.json";
inline constexpr std::string_view kWeightsFolder = "weights";
inline constexpr std::string_view kCheckpointsFolder = "checkpoints";
// The answer of a runner command that is not a stage of a run.
inline constexpr std::string_view kAnswerFile = "answer.json";

// Beside the answer of `inspect`: what the task found in the user's data.
inline constexpr std::string_view kSummaryFile = "summary.json";

// Messages as JSON files, with the protos' own field names.
absl::Status WriteMessage(const Path& path,
                          const google::protobuf::Message& message,
                          WriteOptions options = {});
absl::Status ReadMessage(const Path& path, google::protobuf::Message& message);

}  // namespace temper::run
