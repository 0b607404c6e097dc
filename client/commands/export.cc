// `temper export`.
#include "absl/strings/str_format.h"
#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/pr_text.h"
#include "client/report/model_card.h"
#include "client/tuned_weights.h"
#include "common/run/adapter_folder.h"
#include "common/spec/compute.h"

namespace temper::client {
namespace {

struct ExportFlags : PrFlags {
  void AddTo(CLI::App& app) override {
    PrFlags::AddTo(app);
    app.add_option("DIR", folder, "A new or empty folder")->required();
    CLI::Option* as_adapter = app.add_flag(
        "--adapter", adapter,
        "For a LoRA run, write its PEFT adapter instead of merging it");
    app.add_option("--dtype", type,
                   "float32, bfloat16 or float16; by default, the type that "
                   "the run saved")
        ->transform(CLI::Transformer(
                        std::map<std::string, std::string>{{"fp32", "float32"},
                                                           {"bf16", "bfloat16"},
                                                           {"fp16", "float16"}},
                        CLI::ignore_case)
                        .description(""))
        ->check(
            CLI::IsMember({"float32", "bfloat16", "float16"}).description(""))
        ->excludes(as_adapter);
  }

  std::string folder;
  bool adapter = false;
  std::string type;
};

// Leaves in `weights` what the flags ask for. Returns the share of the change
// that was rounded away, unless the fleet did the merging.
absl::StatusOr<std::optional<double>> Convert(const ExportFlags& flags,
                                              Connection& connection,
                                              const v1::GetPrResponse& reply,
                                              const Path& weights) {
  const v1::Campaign& campaign = reply.campaign();
  if (flags.adapter) {
    if (!run::IsAdapterFolder(weights)) {
      return BadInput(
          "PR ", flags.pr,
          "'s weights are not stored as a LoRA adapter; leave out --adapter");
    }
    RETURN_IF_ERROR(DescribeAdapter(campaign, weights));
    return 0.0;
  }
  if (flags.type.empty() && !NeedsMerging(campaign, weights)) return 0.0;
  if (!campaign.has_model() || !campaign.task().replaced_option().empty()) {
    return BadInput("--dtype is for a whole language model, which ",
                    campaign.task().name(), " does not store");
  }
  const absl::StatusOr<double> rounded =
      MergeInPlace(campaign, reply.pr().recipe(), weights, flags.type);
  if (rounded.ok()) return *rounded;
  if (!flags.type.empty() || !run::IsAdapterFolder(weights)) {
    return Annotate(
        rounded.status(),
        "converting needs the runner and the base model on this machine");
  }
  // This machine has no runner, or no copy of the base model.
  RemoveAll(weights);
  RETURN_IF_ERROR(
      ReceiveWeights(connection, flags.pr, /*accept_adapter=*/false, weights));
  if (spec::SavesInBf16(campaign, reply.pr().recipe())) return std::nullopt;
  return 0.0;
}

std::string RoundingText(std::optional<double> share, bool was_adapter) {
  if (share == 0) return "";
  return absl::StrCat(
      share ? absl::StrFormat(
                  "Those scores are from before rounding, whose error is "
                  "%.2g%% of the size of the change from the base model.",
                  100 * *share)
            : "The adapter was scored unmerged. Merging it into bf16 rounds "
              "its smallest changes away.",
      was_adapter ? " --adapter keeps it whole." : "");
}

absl::Status Export(const ExportFlags& flags) {
  RETURN_IF_ERROR(RequireUnused(flags.folder));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.GetPr(flags.pr, /*with_detail=*/true));
  const v1::Campaign& campaign = reply.campaign();
  CatchStopSignals();

  // Built beside the target and then renamed, so the export is atomic.
  const Path target = ResolvePath(".", flags.folder);
  ASSIGN_OR_RETURN(const auto scratch, ScratchFolder::In(target.parent_path()));
  const Path weights = scratch.path() / "stored";
  RETURN_IF_ERROR(ReceiveWeights(connection, flags.pr,
                                 /*accept_adapter=*/true, weights));
  const bool was_adapter = run::IsAdapterFolder(weights);
  ASSIGN_OR_RETURN(const std::optional<double> rounded,
                   Convert(flags, connection, reply, weights));
  if (campaign.has_model()) {
    RETURN_IF_ERROR(WriteFile(
        weights / "README.md",
        ModelCard(reply, flags.adapter, RoundingText(rounded, false))));
  }
  const std::string rounding = RoundingText(rounded, was_adapter);
  RETURN_IF_ERROR(Rename(weights, target));

  const v1::Outcome& scored = reply.pr().runs(0).outcome();
  Json json = {{"pr", flags.pr},
               {"folder", flags.folder},
               {"split", "public"},
               {"adapter", flags.adapter},
               {"rounded_away", rounded ? Json(*rounded) : Json()}};
  json.update(api::ToJson(scored));
  return Emit(flags, json,
              absl::StrCat("Wrote PR ", flags.pr, "'s ",
                           flags.adapter ? "adapter" : "weights", " to ",
                           flags.folder, ". The public run trained ",
                           flags.adapter ? "it" : "them", ", and scored:\n",
                           OutcomesText(campaign.task(), {{"public", scored}}),
                           rounding, rounding.empty() ? "" : "\n"));
}

const Command kExportCommand({"export",
                              "Write a PR's trained weights as a model folder",
                              "export 3 tuned", Topic::kResults},
                             Export);

}  // namespace
}  // namespace temper::client
