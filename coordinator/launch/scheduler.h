// The launcher's interface to a cluster scheduler.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/formats/document.h"
#include "coordinator/schedule/launches.h"

namespace temper::coordinator {

// A job that runs one worker.
struct JobOrder {
  std::string name;  // Lower-case letters, digits and dashes.
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  // Nothing secret.
  std::string token;  // Goes in a private file or a Secret, never an argument.
  std::string authority;  // For TEMPER_CA, in PEM. May be empty.
  int gpus = 0;
};

// Not thread-safe. Errors carry the scheduler's own message.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // After an error, the job may exist all the same.
  virtual absl::Status Start(const JobOrder& order) = 0;

  // Every job whose name starts with `prefix`, until it is removed.
  virtual absl::StatusOr<JobStatuses> List(const std::string& prefix) = 0;

  // Stops the job if need be, and removes its token. Idempotent.
  virtual absl::Status Remove(const std::string& name) = 0;
};

// Each reads its own section of the launcher's file, whose paths are relative
// to `folder`. The first two keep their jobs' files in `jobs` by default.
std::unique_ptr<Scheduler> MakeLocalScheduler(const Path& jobs);
absl::StatusOr<std::unique_ptr<Scheduler>> MakeSlurmScheduler(
    const formats::Node& node, const Path& folder, const Path& jobs);
absl::StatusOr<std::unique_ptr<Scheduler>> MakeKubernetesScheduler(
    const formats::Node& node, const Path& folder);

}  // namespace temper::coordinator
