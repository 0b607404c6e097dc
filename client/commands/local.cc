// The commands that need no server.
#include <algorithm>

#include "absl/strings/str_replace.h"
#include "client/commands/output.h"
#include "client/local_runner.h"
#include "client/render/chart.h"
#include "client/render/estimate_text.h"
#include "client/render/pr_text.h"
#include "client/render/table.h"
#include "client/render/tables_text.h"
#include "common/adapter_folder.h"
#include "common/fit/estimate.h"
#include "common/input/recipe_file.h"
#include "common/input/recipe_identity.h"
#include "common/input/task_options.h"
#include "common/machine.h"
#include "common/run_folder.h"
#include "common/text.h"

namespace temper {
namespace {

// `question` is what to ask of the campaign's model: see PinModel. Empty for
// nothing.
absl::StatusOr<v1::Job> LoadJob(const Arguments& arguments,
                                std::string_view question) {
  ASSIGN_OR_RETURN(v1::Campaign campaign, LoadCampaign(arguments.campaign));
  // With nothing to run it on, a recipe's own code is only checked.
  if (question.empty()) campaign.mutable_sandbox();
  ASSIGN_OR_RETURN(const v1::InputFile file, ReadInputFile(arguments.file));
  ASSIGN_OR_RETURN(Attachments attachments,
                   GatherAttachments(file, arguments.overrides));
  const auto parse = [&] {
    return ParseRecipe(file, arguments.overrides, campaign, &attachments);
  };
  // A slip in the recipe is reported before any model is fetched.
  RETURN_IF_ERROR(parse().status());
  if (!question.empty()) RETURN_IF_ERROR(PinModel(campaign, question));
  ASSIGN_OR_RETURN(const v1::Recipe recipe, parse());
  v1::Job job = PublicJob(campaign, recipe);
  job.mutable_attachments()->insert(attachments.by_digest.begin(),
                                    attachments.by_digest.end());
  return job;
}

// On the CPU, the ranks asked for. On GPUs, that many or else the fewest that
// fit.
absl::StatusOr<RunnerProcess::Options> PlaceHere(const v1::Job& job,
                                                 int ranks) {
  RunnerProcess::Options options{.ranks = std::max(ranks, 1),
                                 .checkpoints = CacheFolder() / "checkpoints"};
  if (job.campaign().gpus() == 0) return options;
  ASSIGN_OR_RETURN(const v1::Machine machine, ProbeMachine(RunnerProgram()));
  const auto layout = FitRun(job.campaign(), job.recipe(), machine,
                             ranks > 0 ? std::optional(ranks) : std::nullopt);
  if (!layout) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the run does not fit the ", machine.gpus_size(),
        " GPUs that this build finds here; see `temper check --campaign`"));
  }
  options.ranks = layout->gpus;
  options.recompute = layout->recompute;
  for (int gpu = 0; gpu < layout->gpus; ++gpu) options.gpus.push_back(gpu);
  return options;
}

std::string TokensText(const Json& rows) {
  std::string text =
      "\nTraining rows. The loss is on the tokens in [brackets].\n";
  for (const Json& row : rows) {
    absl::StrAppend(&text, "\n", row.value("format", ""), ": ");
    for (const Json& token : row["tokens"]) {
      const std::string piece =
          absl::StrReplaceAll(token.value("text", ""), {{"\n", "\\n"}});
      text += token.value("loss", false) ? "[" + piece + "]" : piece + "|";
    }
    text += "\n";
  }
  return text;
}

// Any task's description: a line for each key, or for each of its long lists.
std::string DescriptionText(const Json& description) {
  const auto plain = [](const Json& value) {
    return absl::StrReplaceAll(DumpJson(value), {{"\"", ""}, {",", ", "}});
  };
  Table table({"", ""});
  for (const auto& [key, value] : description.items()) {
    std::string label = key;
    std::string line;
    for (const Json& item : value) {
      if (!line.empty() && line.size() + plain(item).size() > 56) {
        table.Add({std::exchange(label, ""), std::exchange(line, "")});
      }
      absl::StrAppend(&line, line.empty() ? "" : " ", plain(item));
    }
    table.Add({label, line});
  }
  return table.Render();
}

// Makes `to` a model folder, with the run's other files beside the weights.
absl::Status KeepRun(const Path& run, const Path& to) {
  RemoveAll(run / kProgressFile);
  RemoveAll(run / kCheckpointsFolder);
  for (const Path& folder : {run / kWeightsFolder, run}) {
    for (const std::string& name : ListFolder(folder)) {
      if (name != kWeightsFolder) {
        RETURN_IF_ERROR(SyncFile(folder / name));
        RETURN_IF_ERROR(Rename(folder / name, to / name));
      }
    }
  }
  return absl::OkStatus();
}

// `json` and `heading` say what it is.
absl::Status RunHere(const Arguments& arguments, const v1::Job& job, Json json,
                     const std::string& heading) {
  const Path out = arguments.folder;
  ASSIGN_OR_RETURN(const auto run,
                   ScratchFolder::In(out.empty() ? CacheFolder() : out));
  ASSIGN_OR_RETURN(RunnerProcess::Options options,
                   PlaceHere(job, arguments.ranks));
  options.folder = std::filesystem::absolute(run.path());
  ASSIGN_OR_RETURN(const v1::Result result, RunLocally(options, job));
  if (!out.empty()) {
    const Path weights = run.path() / kWeightsFolder;
    const absl::Status merged =
        IsAdapterFolder(weights)
            ? MergeInPlace(job.campaign(), job.recipe(), weights)
            : absl::OkStatus();
    RETURN_IF_ERROR(KeepRun(run.path(), out));
    RETURN_IF_ERROR(
        Annotate(merged, "kept the adapter, but could not merge it"));
  }
  const v1::Outcome& outcome = result.outcome();
  json.update(ToJson(outcome));
  json.update(ToJson(result.detail()));
  std::string text;
  if (!outcome.metrics().empty()) {
    text =
        absl::StrCat(Printable(heading), "\n",
                     OutcomesText(job.campaign().task(), {{"public", outcome}}),
                     CurvesText(job.campaign().task(), result.detail()),
                     TablesText(result.detail()));
  }
  RETURN_IF_ERROR(Emit(arguments, json, text));
  return StatusOf(outcome);
}

}  // namespace

absl::Status Check(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Job job,
                   LoadJob(arguments, arguments.show_tokens        ? "inspect"
                                      : arguments.campaign.empty() ? ""
                                                                   : "shape"));
  const v1::Recipe& recipe = job.recipe();
  Json json = {{"hash", RecipeHash(recipe)}, {"recipe", RecipeToJson(recipe)}};
  std::string text = absl::StrCat(Printable(recipe.title()), ": valid, ",
                                  RecipeHash(recipe), "\n", RecipeText(recipe));
  if (job.campaign().model().has_shape()) {
    json["estimate"] = EstimateJson(job.campaign(), recipe);
    text += EstimateText(json["estimate"]);
  }
  if (arguments.show_tokens) {
    ASSIGN_OR_RETURN(const Json tokens, AskRunner("tokens", job));
    json["rows"] = tokens["rows"];
    text += TokensText(tokens["rows"]);
  }
  return Emit(arguments, json, text);
}

absl::Status ShowTopology(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const v1::Campaign campaign,
                   LoadCampaign(arguments.campaign));
  v1::Job job = PublicJob(campaign);
  job.mutable_seeds()->set_topology(arguments.seed);
  ASSIGN_OR_RETURN(const Json description, AskRunner("topology", job));
  return Emit(arguments, description, DescriptionText(description));
}

absl::Status RunRecipe(const Arguments& arguments) {
  if (!arguments.folder.empty()) {
    RETURN_IF_ERROR(RequireUnused(arguments.folder));
  }
  ASSIGN_OR_RETURN(const v1::Job job, LoadJob(arguments, "inspect"));
  return RunHere(arguments, job, {{"hash", RecipeHash(job.recipe())}},
                 job.recipe().title());
}

absl::Status ScoreWeights(const Arguments& arguments) {
  if (!std::filesystem::is_directory(arguments.file)) {
    return BadInput(
        arguments.file,
        " is no folder; name one with safetensors weights or a PEFT adapter");
  }
  ASSIGN_OR_RETURN(v1::Campaign campaign, LoadCampaign(arguments.campaign));
  if (!campaign.has_model() ||
      std::ranges::count(campaign.task().unused_keys(), "trainer") > 0) {
    return BadInput(campaign.task().name(),
                    " scores only weights that Temper trained");
  }
  RETURN_IF_ERROR(PinModel(campaign));
  v1::Job job = PublicJob(campaign);
  job.set_external_weights(ResolvePath(".", arguments.file).string());
  return RunHere(arguments, job, {{"external", true}, {"split", "public"}},
                 "External weights. Temper did not train them, so it cannot "
                 "say what they saw.");
}

}  // namespace temper
