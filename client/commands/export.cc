// `temper export`.
#include <algorithm>

#include "absl/time/clock.h"
#include "client/commands/output.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/live.h"
#include "client/render/pr_text.h"
#include "common/adapter_folder.h"
#include "common/compute.h"
#include "common/names.h"
#include "common/transfer.h"

namespace temper {
namespace {

absl::Status ReceiveWeights(Connection& connection, int pr, bool accept_adapter,
                            const Path& to) {
  FolderReceiver receiver(to);
  LiveDisplay display;
  int64_t bytes = 0;
  RETURN_IF_ERROR(connection.GetWeights(
      pr, accept_adapter, [&](const v1::FileChunk& chunk) {
        bytes += chunk.data().size();
        display.Show(absl::StrCat(chunk.name(), "  ", bytes >> 20, " MiB"));
        return StopRequested() ? absl::CancelledError("interrupted")
                               : receiver.Add(chunk);
      }));
  display.Show("");
  return receiver.Finish();
}

// PEFT's auto classes load the base model by this name.
absl::Status NameBaseModel(const v1::BaseModel& model, const Path& adapter) {
  ASSIGN_OR_RETURN(Json config, ReadJsonObject(adapter / kAdapterConfigFile));
  config["base_model_name_or_path"] = model.name();
  config["revision"] = If(!model.revision().empty(), model.revision());
  return WriteFile(adapter / kAdapterConfigFile, DumpJson(config, 2));
}

}  // namespace

absl::Status Export(const Arguments& arguments) {
  RETURN_IF_ERROR(RequireUnused(arguments.folder));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.GetPr(arguments.pr));
  const v1::Campaign& campaign = reply.campaign();
  const v1::Recipe& recipe = reply.pr().recipe();
  CatchStopSignals();

  // It is put together beside the target, which then appears whole or not at
  // all.
  const Path target = ResolvePath(".", arguments.folder);
  ASSIGN_OR_RETURN(const auto scratch, ScratchFolder::In(target.parent_path()));
  const Path weights = scratch.path() / "stored";
  RETURN_IF_ERROR(ReceiveWeights(connection, arguments.pr,
                                 /*accept_adapter=*/true, weights));
  const bool merge = IsAdapterFolder(weights) && !arguments.adapter;
  if (arguments.adapter) {
    if (!IsAdapterFolder(weights)) {
      return BadInput(
          "PR ", arguments.pr,
          "'s weights are not stored as a LoRA adapter; leave out --adapter");
    }
    RETURN_IF_ERROR(NameBaseModel(campaign.model(), weights));
  } else if (merge && !MergeInPlace(campaign, recipe, weights).ok()) {
    // This machine has no runner, or no copy of the base model.
    RemoveAll(weights);
    RETURN_IF_ERROR(ReceiveWeights(connection, arguments.pr,
                                   /*accept_adapter=*/false, weights));
  }
  RETURN_IF_ERROR(Rename(weights, target));

  const v1::Outcome& scored = reply.pr().runs(0).outcome();
  Json json = {{"pr", arguments.pr},
               {"folder", arguments.folder},
               {"split", "public"},
               {"adapter", arguments.adapter}};
  json.update(ToJson(scored));
  return Emit(
      arguments, json,
      absl::StrCat(
          "Wrote PR ", arguments.pr, "'s ",
          arguments.adapter ? "adapter" : "weights", " to ", arguments.folder,
          ". The public run trained ", arguments.adapter ? "it" : "them",
          ", and scored:\n",
          OutcomesText(campaign.task(), {{"public", scored}}),
          merge && SavesInBf16(campaign, recipe)
              ? "The adapter was scored unmerged. Merging it into bf16 rounds "
                "its smallest changes away; --adapter keeps them.\n"
              : ""));
}

}  // namespace temper
