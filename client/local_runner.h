// A runner on this machine, for what needs a model or a task's code. The CLI
// itself links neither.
#pragma once

#include <string_view>

#include "common/files.h"
#include "common/json_file.h"
#include "temper/v1/job.pb.h"

namespace temper {

// A job on the first public topology.
v1::Job PublicJob(const v1::Campaign& campaign, const v1::Recipe& recipe = {});

// A folder that is removed with this object.
class ScratchFolder {
 public:
  static absl::StatusOr<ScratchFolder> In(const Path& parent);
  ScratchFolder(ScratchFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})) {}
  ~ScratchFolder() { RemoveAll(path_); }

  const Path& path() const { return path_; }

 private:
  explicit ScratchFolder(Path path) : path_(std::move(path)) {}

  Path path_;
};

// Carries out a runner's `command` in `folder`, showing its progress. A failure
// of the run is in the result; CANCELLED if the user interrupts it.
absl::StatusOr<v1::Result> RunLocally(std::string_view command,
                                      const v1::Job& job, const Path& folder,
                                      int ranks = 1);

// The error that an outcome's failure amounts to, or OK.
absl::Status StatusOf(const v1::Outcome& outcome);

// The answer to a runner's `question`.
absl::StatusOr<Json> AskRunner(std::string_view question, const v1::Job& job);

// Checks that `campaign` can run, and pins its model by content.
absl::Status PinModel(v1::Campaign& campaign);

// Reads a campaign file, or gives the default campaign if `path` is empty.
absl::StatusOr<v1::Campaign> LoadCampaign(const std::string& path);

}  // namespace temper
