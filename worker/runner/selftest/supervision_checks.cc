// Checks that need a real runner process under its supervisor: several ranks,
// and running out of memory.
#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/run/runner_process.h"
#include "worker/runner/model/io/config_file.h"
#include "worker/runner/model/io/model_file.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/model/model_cache.h"
#include "worker/runner/ops/device/gpu.h"
#include "worker/runner/practice/practice_model.h"
#include "worker/runner/selftest/check.h"
#include "worker/runner/selftest/example_run.h"

namespace temper::selftest {
namespace {

struct Supervised {
  v1::Result result;
  int halvings = 0;
};

// Runs the job on the device under test, as a worker would.
absl::StatusOr<Supervised> Supervise(const CheckContext& context, v1::Job job,
                                     c10::ScalarType type,
                                     run::RunnerProcess::Options options) {
  job.mutable_campaign()->set_compute(TypeName(type));
  options.program = SiblingProgram("temper-runner");
  options.folder = context.folder;
  options.threads = options.ranks;
  options.stall_seconds = 120;
  options.flags.emplace_back("--as-gpu");
  options.gpus.resize(std::min(options.ranks, ops::ListGpus().gpus_size()));
  std::iota(options.gpus.begin(), options.gpus.end(), 0);
  if (std::ssize(options.gpus) < options.ranks) {
    options.flags.emplace_back("--share-gpus");
  }
  ASSIGN_OR_RETURN(run::RunnerProcess runner,
                   run::RunnerProcess::Start(options, job));
  std::optional<v1::Result> result;
  while (!result) result = runner.Wait(absl::Seconds(1));
  if (result->outcome().failure() != v1::FAILURE_UNSPECIFIED) {
    return absl::AbortedError(result->outcome().reason());
  }
  return Supervised{*result, runner.halvings()};
}

// With no halving, gradients are sent once a step, and otherwise once a
// micro-batch.
Findings CheckRanks(const CheckContext& context, int ranks,
                    c10::ScalarType type, int halvings) {
  constexpr const char* kRecipe =
      "{lr: 1e-3, steps: 20, batch_size: 96, l2_sp: 1e-2}";
  ASSIGN_OR_RETURN(
      const v1::Campaign campaign,
      ExampleCampaign("matching-game", "options: {panel_items: 30}",
                      context.folder));
  ASSIGN_OR_RETURN(const v1::Job job, ExampleJob(campaign, kRecipe));
  ASSIGN_OR_RETURN(const v1::Job wrong,
                   ExampleJob(campaign, kRecipe, {"batch_size=48"}));
  ASSIGN_OR_RETURN(
      const v1::Result control,
      ExecuteHere(run::RunnerCommand::kRun, wrong, context.folder));
  ASSIGN_OR_RETURN(const v1::Result reference,
                   ExecuteHere(run::RunnerCommand::kRun, job, context.folder));
  ASSIGN_OR_RETURN(
      const Supervised found,
      Supervise(context, job, type, {.ranks = ranks, .halvings = halvings}));
  const auto error = [&](const v1::Result& result) {
    return std::max(LossError(result, reference),
                    MetricError(result, reference));
  };
  const int cards = ops::ListGpus().gpus_size();
  return std::vector<Finding>{
      {TypeName(type),
       Measurement{error(found.result), type == c10::kFloat ? 1e-2 : 0.04,
                   error(control), "half the batch"},
       cards == 0 ? "on the CPU, without NCCL"
                  : absl::StrCat("over NCCL, on ", std::min(cards, ranks),
                                 " GPU(s)")}};
}

// The practice model's tokenizer, on an MLP so wide that one micro-batch's
// activations are many times the weights.
absl::Status WriteWideModel(const Path& folder) {
  ASSIGN_OR_RETURN(const Path practice, practice::EnsurePracticeModel(
                                            CacheFolder(), IgnoreProgress));
  RETURN_IF_ERROR(MakeFolder(folder));
  RETURN_IF_ERROR(model::CopyCompanions(practice, folder, "bfloat16"));
  ASSIGN_OR_RETURN(Json json, ReadJsonObject(folder / "config.json"));
  json.update({{"hidden_size", 16},
               {"num_attention_heads", 2},
               {"intermediate_size", 1 << 17},
               {"num_hidden_layers", 5}});
  RETURN_IF_ERROR(WriteFile(folder / "config.json", DumpJson(json)));
  ASSIGN_OR_RETURN(const model::DecoderConfig config,
                   model::ReadDecoderConfig(folder));
  model::ModelCache random(
      model::BaseModel::Random(config, /*seed=*/1, /*spread=*/0.05));
  return model::WriteWeights(*random.Get({}), folder, at::kBFloat16);
}

Findings CheckOutOfMemory(const CheckContext& context) {
  constexpr const char* kRecipe =
      "{lr: 3e-2, steps: 3, batch_size: 32, modules: [embeddings, norms]}";
  const Path model = std::filesystem::absolute(context.folder / "model");
  RETURN_IF_ERROR(WriteWideModel(model));
  ASSIGN_OR_RETURN(v1::Campaign campaign,
                   ExampleCampaign("matching-game", "", context.folder));
  campaign.clear_model();
  campaign.mutable_model()->set_name(model);
  ASSIGN_OR_RETURN(const v1::Job job, ExampleJob(campaign, kRecipe));
  ASSIGN_OR_RETURN(const v1::Job wrong,
                   ExampleJob(campaign, kRecipe, {"lr=1e-5"}));
  RETURN_IF_ERROR(
      ExecuteHere(run::RunnerCommand::kPrepare, job, context.folder).status());
  ASSIGN_OR_RETURN(
      const v1::Result control,
      ExecuteHere(run::RunnerCommand::kTrain, wrong, context.folder));
  ASSIGN_OR_RETURN(
      const v1::Result reference,
      ExecuteHere(run::RunnerCommand::kTrain, job, context.folder));
  ASSIGN_OR_RETURN(const Supervised found,
                   Supervise(context, job, c10::kBFloat16,
                             {.command = run::RunnerCommand::kTrain,
                              .flags = {"--memory-limit=450000000"}}));
  if (found.halvings == 0) {
    return absl::InternalError("the run never ran out of memory");
  }
  return std::vector<Finding>{
      {"bf16",
       Measurement{LossError(found.result, reference), 0.1,
                   LossError(control, reference), "lr=1e-5"},
       absl::StrCat("halvings to fit in 450 MB: ", found.halvings)}};
}

}  // namespace

std::vector<Check> SupervisionChecks() {
  return {{"out-of-memory", CheckOutOfMemory},
          {"ranks/2",
           [](const CheckContext& context) {
             return CheckRanks(context, 2, c10::kBFloat16, 0);
           }},
          {"ranks/2-halved",
           [](const CheckContext& context) {
             return CheckRanks(context, 2, c10::kFloat, 1);
           }},
          {"ranks/4", [](const CheckContext& context) {
             return CheckRanks(context, 4, c10::kFloat, 0);
           }}};
}

}  // namespace temper::selftest
