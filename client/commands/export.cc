// `temper export`.
#include <algorithm>

#include "absl/time/clock.h"
#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/live.h"
#include "client/render/pr_text.h"
#include "common/api/names.h"
#include "common/net/transfer.h"
#include "common/run/adapter_folder.h"
#include "common/spec/compute.h"

namespace temper::client {
namespace {

absl::Status ReceiveWeights(Connection& connection, int pr, bool accept_adapter,
                            const Path& to) {
  net::FolderReceiver receiver(to);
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
  ASSIGN_OR_RETURN(Json config,
                   ReadJsonObject(adapter / run::kAdapterConfigFile));
  config["base_model_name_or_path"] = model.name();
  config["revision"] = If(!model.revision().empty(), model.revision());
  return WriteFile(adapter / run::kAdapterConfigFile, DumpJson(config, 2));
}

struct ExportFlags : PrFlags {
  void AddTo(CLI::App& app) override {
    PrFlags::AddTo(app);
    app.add_option("DIR", folder, "A new or empty folder")->required();
    app.add_flag(
        "--adapter", adapter,
        "For a LoRA run, write its PEFT adapter instead of merging it");
  }

  std::string folder;
  bool adapter = false;
};

absl::Status Export(const ExportFlags& flags) {
  RETURN_IF_ERROR(RequireUnused(flags.folder));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.GetPr(flags.pr));
  const v1::Campaign& campaign = reply.campaign();
  const v1::Recipe& recipe = reply.pr().recipe();
  CatchStopSignals();

  // Built beside the target and then renamed, so the export is atomic.
  const Path target = ResolvePath(".", flags.folder);
  ASSIGN_OR_RETURN(const auto scratch, ScratchFolder::In(target.parent_path()));
  const Path weights = scratch.path() / "stored";
  RETURN_IF_ERROR(ReceiveWeights(connection, flags.pr,
                                 /*accept_adapter=*/true, weights));
  const bool merge = run::IsAdapterFolder(weights) && !flags.adapter;
  if (flags.adapter) {
    if (!run::IsAdapterFolder(weights)) {
      return BadInput(
          "PR ", flags.pr,
          "'s weights are not stored as a LoRA adapter; leave out --adapter");
    }
    RETURN_IF_ERROR(NameBaseModel(campaign.model(), weights));
  } else if (merge && !MergeInPlace(campaign, recipe, weights).ok()) {
    // This machine has no runner, or no copy of the base model.
    RemoveAll(weights);
    RETURN_IF_ERROR(ReceiveWeights(connection, flags.pr,
                                   /*accept_adapter=*/false, weights));
  }
  RETURN_IF_ERROR(Rename(weights, target));

  const v1::Outcome& scored = reply.pr().runs(0).outcome();
  Json json = {{"pr", flags.pr},
               {"folder", flags.folder},
               {"split", "public"},
               {"adapter", flags.adapter}};
  json.update(api::ToJson(scored));
  return Emit(
      flags, json,
      absl::StrCat(
          "Wrote PR ", flags.pr, "'s ", flags.adapter ? "adapter" : "weights",
          " to ", flags.folder, ". The public run trained ",
          flags.adapter ? "it" : "them", ", and scored:\n",
          OutcomesText(campaign.task(), {{"public", scored}}),
          merge && spec::SavesInBf16(campaign, recipe)
              ? "The adapter was scored unmerged. Merging it into bf16 rounds "
                "its smallest changes away; --adapter keeps them.\n"
              : ""));
}

const Command kExportCommand({"export",
                              "Write a PR's trained weights as a model folder",
                              "export 3 tuned", Topic::kResults},
                             Export);

}  // namespace
}  // namespace temper::client
