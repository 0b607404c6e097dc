#include "worker/runner/base_model.h"

#include "common/home.h"
#include "common/input/campaign_file.h"
#include "common/status.h"
#include "worker/model/model_folder.h"
#include "worker/practice/practice_model.h"

namespace temper {

absl::StatusOr<Snapshot> LocateModel(const v1::BaseModel& model, Need need,
                                     const ProgressFn& progress) {
  Snapshot snapshot;
  if (model.name() == kPracticeModel) {
    ASSIGN_OR_RETURN(snapshot.folder,
                     EnsurePracticeModel(CacheFolder(), progress));
  } else if (Path(model.name()).is_absolute()) {
    snapshot.folder = model.name();
  } else {
    ASSIGN_OR_RETURN(snapshot,
                     FetchFromHub(HubOptions::FromEnvironment(), model.name(),
                                  model.revision(), need, progress));
  }
  if (need == Need::kConfig) return snapshot;
  if (snapshot.content_hash.empty()) {
    ASSIGN_OR_RETURN(snapshot.content_hash, ContentHash(snapshot.folder));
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

}  // namespace temper
