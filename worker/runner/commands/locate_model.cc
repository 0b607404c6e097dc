#include "worker/runner/commands/locate_model.h"

#include "ATen/ops/from_blob.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/spec/campaign_file.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/practice/practice_model.h"

namespace temper::commands {
namespace {

absl::StatusOr<model::Snapshot> FindOrMakeModel(const v1::BaseModel& model,
                                                hub::ModelFiles need,
                                                const ProgressFn& progress) {
  model::Snapshot snapshot;
  if (model.name() == spec::kPracticeModel) {
    ASSIGN_OR_RETURN(snapshot.folder,
                     practice::EnsurePracticeModel(CacheFolder(), progress,
                                                   model.content_hash()));
  } else if (Path(model.name()).is_absolute()) {
    snapshot.folder = model.name();
  } else {
    ASSIGN_OR_RETURN(snapshot,
                     hub::FetchFromHub(hub::HubOptions::FromEnvironment(),
                                       model.name(), model.revision(), need,
                                       progress, model.content_hash()));
  }
  if (need == hub::ModelFiles::kConfig) return snapshot;
  if (snapshot.content_hash.empty()) {
    snapshot.stamps = model::FileStamps(snapshot.folder);
    ASSIGN_OR_RETURN(snapshot.content_hash,
                     model::ContentHash(snapshot.folder, {}, progress));
  }
  if (!model.content_hash().empty() &&
      model.content_hash() != snapshot.content_hash) {
    return absl::FailedPreconditionError(absl::StrCat(
        snapshot.folder.string(), " has the content hash ",
        snapshot.content_hash.substr(0, 12), ", and the campaign's model ",
        model.content_hash().substr(0, 12),
        "; a file is damaged or differs, so copy the files that the campaign "
        "was created with"));
  }
  return snapshot;
}

void BroadcastText(ranks::Collective& ranks, std::string& text) {
  text.resize(ranks.Sum(ranks.rank() == 0 ? text.size() : 0));
  ranks.StartBroadcast(
      at::from_blob(text.data(), {std::ssize(text)}, at::kByte), 0)();
}

}  // namespace

absl::StatusOr<model::Snapshot> LocateModel(const v1::BaseModel& model,
                                            hub::ModelFiles need,
                                            ranks::Collective& ranks,
                                            const ProgressFn& progress) {
  model::Snapshot snapshot;
  RETURN_IF_ERROR(ranks.OnFirst([&]() -> absl::Status {
    ASSIGN_OR_RETURN(snapshot, FindOrMakeModel(model, need, progress));
    return absl::OkStatus();
  }));
  std::string folder = snapshot.folder;
  for (std::string* text : {&folder, &snapshot.revision, &snapshot.content_hash,
                            &snapshot.stamps}) {
    BroadcastText(ranks, *text);
  }
  snapshot.folder = folder;
  return snapshot;
}

}  // namespace temper::commands
