#include "worker/runner/stages/stage_inputs.h"

#include <utility>

#include "common/base/status.h"
#include "common/run/folder_checksums.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/train/checkpoint.h"

namespace temper::stages {

StageInputs::StageInputs(model::Snapshot base, Path checkpoints,
                         bool written_here, ranks::Collective& ranks,
                         ProgressFn progress)
    : base_(std::move(base)),
      checkpoints_(std::move(checkpoints)),
      written_here_(written_here),
      ranks_(ranks),
      progress_(std::move(progress)) {}

absl::Status StageInputs::Add(const Files& files) {
  if (!written_here_ && !Exists(files.checksums)) return absl::OkStatus();
  read_.push_back(files);
  if (written_here_) return absl::OkStatus();
  return ranks_.OnFirst([&] {
    return run::VerifyChecksums(files.folder, files.checksums, progress_);
  });
}

absl::Status StageInputs::Verify() const {
  if (!base_.content_hash.empty() &&
      model::FileStamps(base_.folder) != base_.stamps &&
      model::ContentHash(base_.folder, {}, progress_).value_or("") !=
          base_.content_hash) {
    train::DiscardCheckpoints(checkpoints_);
    return absl::DataLossError(
        absl::StrCat("the base model in ", base_.folder.string(),
                     " was damaged or changed during the run"));
  }
  for (const Files& files : read_) {
    const absl::Status status =
        run::VerifyChecksums(files.folder, files.checksums, progress_);
    if (!status.ok() && files.trained_on) {
      train::DiscardCheckpoints(checkpoints_);
    }
    RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

}  // namespace temper::stages
