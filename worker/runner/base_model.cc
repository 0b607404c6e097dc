#include "worker/runner/base_model.h"

#include "common/base/home.h"
#include "common/base/status.h"
#include "common/spec/campaign_file.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/practice/practice_model.h"

namespace temper::runner {

absl::StatusOr<model::Snapshot> LocateModel(const v1::BaseModel& model,
                                            model::ModelFiles need,
                                            const ProgressFn& progress) {
  model::Snapshot snapshot;
  if (model.name() == spec::kPracticeModel) {
    ASSIGN_OR_RETURN(snapshot.folder,
                     practice::EnsurePracticeModel(CacheFolder(), progress));
  } else if (Path(model.name()).is_absolute()) {
    snapshot.folder = model.name();
  } else {
    ASSIGN_OR_RETURN(
        snapshot,
        model::FetchFromHub(model::HubOptions::FromEnvironment(), model.name(),
                            model.revision(), need, progress));
  }
  if (need == model::ModelFiles::kConfig) return snapshot;
  if (snapshot.content_hash.empty()) {
    ASSIGN_OR_RETURN(snapshot.content_hash,
                     model::ContentHash(snapshot.folder));
  }
  if (!model.content_hash().empty() &&
      model.content_hash() != snapshot.content_hash) {
    return absl::FailedPreconditionError(absl::StrCat(
        snapshot.folder.string(), " has the content hash ",
        snapshot.content_hash.substr(0, 12), ", and the campaign's model ",
        model.content_hash().substr(0, 12),
        "; copy the files that the campaign was created with"));
  }
  return snapshot;
}

}  // namespace temper::runner
