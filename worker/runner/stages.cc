#include "worker/runner/stages.h"

#include <malloc.h>

#include <cmath>
#include <cstdio>
#include <set>

#include "ATen/Parallel.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/net/transfer.h"
#include "common/run/folder_checksums.h"
#include "common/run/run_folder.h"
#include "common/run/runner_process.h"
#include "common/spec/scoring_keys.h"
#include "worker/runner/base_model.h"
#include "worker/runner/device_setup.h"
#include "worker/runner/exporting.h"
#include "worker/runner/inspection.h"
#include "worker/runner/model/base_weights.h"
#include "worker/runner/model/io/foreign_weights.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/ops/device/gpu.h"
#include "worker/runner/sandbox/own_trainer.h"
#include "worker/runner/stage_inputs.h"
#include "worker/runner/tasks/shared/damage_scoring.h"
#include "worker/runner/tasks/shared/text_training.h"
#include "worker/runner/train/checkpoint.h"
#include "worker/runner/train/loop.h"

namespace temper::runner {
namespace {

// Only a command that scores needs the campaign's own version of the scorer.
absl::StatusOr<const tasks::Task*> FindKnownTask(const Invocation& call,
                                                 bool scores) {
  const v1::TaskSpec& wanted = call.job.campaign().task();
  for (const tasks::KnownTask& known : call.tasks) {
    if (known.spec.name() == wanted.name() &&
        (!scores ||
         (wanted.scorer_version() <= known.spec.scorer_version() &&
          wanted.scorer_version() >= spec::OldestScorer(known.spec)))) {
      return known.task.get();
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("this runner lacks version ", wanted.scorer_version(),
                   " of the scorer of ", wanted.name()));
}

// The names of the files that a task prepares start with this.
constexpr std::string_view kRowsPrefix = "rows.";
constexpr std::string_view kRowChecksums = "checksums-rows.json";
constexpr std::string_view kWeightChecksums = "checksums-weights.json";

v1::Failure FailureOf(const absl::Status& status) {
  return train::IsDiverged(status)         ? v1::FAILURE_DIVERGED
         : sandbox::IsTrainerError(status) ? v1::FAILURE_TRAINER
         : absl::IsInvalidArgument(status) ? v1::FAILURE_REFUSED
                                           : v1::FAILURE_INFRASTRUCTURE;
}

class Stages {
 public:
  Stages(const tasks::Task& task, const tasks::TaskContext& context,
         const tasks::Problem& problem, const Invocation& call,
         StageInputs& inputs)
      : task_(task),
        context_(context),
        problem_(problem),
        call_(call),
        inputs_(inputs) {}

  absl::Status Prepare() {
    return call_.ranks.OnFirst([&] {
      RETURN_IF_ERROR(task_.Prepare(context_, problem_));
      return run::WriteChecksums(context_.folder,
                                 context_.folder / kRowChecksums,
                                 context_.progress, kRowsPrefix);
    });
  }

  absl::Status Train() {
    RETURN_IF_ERROR(
        inputs_.Add({context_.folder, context_.folder / kRowChecksums,
                     /*trained_on=*/true}));
    if (context_.recipe.has_trainer()) {
      return call_.ranks.OnFirst([&] { return TrainInSandbox(); });
    }
    RETURN_IF_ERROR(call_.ranks.OnFirst([&] {
      RestartIfASnapshotIsLost();
      return absl::OkStatus();
    }));
    const MemoryPlan plan =
        PlanMemory(call_.job, context_.placement, call_.ranks);
    tasks::TaskContext training_context = context_;
    training_context.placement.micro_batch_tokens = plan.micro_batch_tokens;
    ASSIGN_OR_RETURN(
        const auto objective,
        task_.MakeObjective(training_context, call_.job.seeds().training()));
    const auto save = [&](const Path& folder) {
      context_.progress({"save"});
      return call_.ranks.OnFirst([&] {
        RETURN_IF_ERROR(MakeFolder(folder));
        RETURN_IF_ERROR(objective->Save(folder));
        RETURN_IF_ERROR(tasks::ShipTemplate(context_, folder));
        return run::WriteChecksums(folder, ChecksumsOf(folder),
                                   context_.progress);
      });
    };
    const auto snapshot = [&](int step) {
      return WeightsAt(step) != weights() && CurveSteps().contains(step)
                 ? save(WeightsAt(step))
                 : absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const train::Training training,
                     train::Train(*objective, context_.recipe, call_.ranks,
                                  {.progress = context_.progress,
                                   .after_step = snapshot,
                                   .checkpoints = call_.checkpoints,
                                   .checkpoint_every = call_.checkpoint_every,
                                   .reduce_once = plan.reduce_once}));
    result_.mutable_detail()->mutable_losses()->Assign(training.losses.begin(),
                                                       training.losses.end());
    result_.mutable_outcome()->set_trainer_version(train::kTrainerVersion);
    result_.mutable_outcome()->set_optimizer_bytes(training.optimizer_bytes);
    return save(weights());
  }

  // Loads the saved weights, so that the score is that of the stored files.
  absl::Status Score() {
    // The allocator keeps what training freed, and scoring's large tensors
    // would come on top of it.
    malloc_trim(0);
    if (call_.job.has_base()) base_ = call_.job.base();
    // A run outside a campaign has to measure the base model itself.
    if (!base_ && !context_.base_model.empty() && !call_.job.is_base()) {
      ASSIGN_OR_RETURN(base_, Measure(context_.base_model));
    }
    ASSIGN_OR_RETURN(const v1::Result scored, call_.job.is_base()
                                                  ? Measure(weights())
                                                  : MeasureSaved(weights()));
    result_.MergeFrom(scored);
    for (const int step : CurveSteps()) {
      ASSIGN_OR_RETURN(const v1::Result point,
                       WeightsAt(step) == weights()
                           ? scored
                           : MeasureSaved(WeightsAt(step)));
      (*result_.mutable_detail()->mutable_curve())[step] = point.outcome();
    }
    v1::Outcome& outcome = *result_.mutable_outcome();
    outcome.set_scorer_version(context_.campaign.task().scorer_version());
    outcome.set_compute(context_.campaign.compute());
    if (!outcome.has_score() || !std::isfinite(outcome.score())) {
      outcome.clear_score();
      outcome.set_failure(v1::FAILURE_SCORER);
    }
    return absl::OkStatus();
  }

  // The base model has nothing to train, and is scored from its own folder.
  absl::Status Run() {
    if (const Path external = call_.job.external_weights(); !external.empty()) {
      RETURN_IF_ERROR(call_.ranks.OnFirst([&] { return Import(external); }));
    } else if (call_.job.has_trained() && Exists(stored())) {
      RETURN_IF_ERROR(call_.ranks.OnFirst([&] { return TakeStoredWeights(); }));
      result_ = call_.job.trained();
    } else if (!call_.job.is_base()) {
      RETURN_IF_ERROR(Prepare());
      RETURN_IF_ERROR(Train());
    }
    return Score();
  }

  absl::StatusOr<Json> MeasureDamage(const std::string& model_hash) {
    return tasks::MeasureDamage(context_, model_hash,
                                call_.job.external_weights(), call_.ranks,
                                result_);
  }

  const v1::Result& result() const { return result_; }

 private:
  absl::Status Import(const Path& folder) const {
    RETURN_IF_ERROR(model::ImportWeights(folder, context_.base_model, weights(),
                                         context_.placement.type,
                                         context_.progress));
    RETURN_IF_ERROR(tasks::ShipTemplate(context_, weights()));
    return run::WriteChecksums(weights(), ChecksumsOf(weights()),
                               context_.progress);
  }

  // They stay where they are, in case the runner is started again.
  absl::Status TakeStoredWeights() const {
    context_.progress({"stored weights"});
    RemoveAll(weights());
    // They came from a worker that is not trusted with secrets, so only their
    // tensors are taken, where the task's are a language model's.
    if (problem_.secret && context_.campaign.task().replaced_option().empty()) {
      return Import(stored());
    }
    RETURN_IF_ERROR(net::LinkFolder(stored(), weights()));
    return run::WriteChecksums(weights(), ChecksumsOf(weights()),
                               context_.progress);
  }

  // A resumed run does not write the snapshots of earlier steps again.
  void RestartIfASnapshotIsLost() const {
    const auto resumes_at = train::LatestCheckpointStep(call_.checkpoints);
    for (const int step : CurveSteps()) {
      if (!resumes_at || step > *resumes_at) return;
      const absl::Status status = run::VerifyChecksums(
          WeightsAt(step), ChecksumsOf(WeightsAt(step)), context_.progress);
      if (status.ok()) continue;
      absl::FPrintF(stderr, "%s; training from the start\n", status.message());
      return train::DiscardCheckpoints(call_.checkpoints);
    }
  }

  absl::Status TrainInSandbox() const {
    const v1::Sandbox& sandbox = context_.campaign.sandbox();
    const sandbox::TrainerOrder order{
        sandbox,
        context_.recipe,
        context_.attachments,
        context_.base_model,
        context_.folder / tasks::kRowsFile,
        context_.placement.device.is_cpu() ? v1::Machine() : ops::ListGpus(),
        at::get_num_threads() * call_.ranks.size()};
    // Secret runs get twice the time, so that a trainer which barely finished
    // its public run does not fail on a slower machine.
    const absl::Duration limit = absl::Seconds(sandbox.time_limit().seconds()) *
                                 (problem_.secret ? 2 : 1);
    return sandbox::RunOwnTrainer(
        order, limit, context_.folder / "sandbox", context_.progress,
        [&](const Path& output) { return Import(output); });
  }

  Path weights() const {
    return call_.job.is_base() ? context_.base_model
                               : context_.folder / run::kWeightsFolder;
  }

  Path stored() const { return context_.folder / run::kStoredFolder; }

  // The steps to evaluate at: the recipe's `eval_at` and the last step. None
  // for a secret run, for stored weights, or without `eval_at`.
  std::set<int> CurveSteps() const {
    const auto& asked = context_.recipe.eval_at();
    if (problem_.secret || asked.empty() || result_.outcome().rescored()) {
      return {};
    }
    std::set<int> steps(asked.begin(), asked.end());
    steps.insert(context_.recipe.steps());
    return steps;
  }

  // Snapshots are stored with the checkpoints, so that a resumed run still has
  // them.
  Path WeightsAt(int step) const {
    return step == context_.recipe.steps()
               ? weights()
               : call_.checkpoints / absl::StrCat("snapshot-", step);
  }

  // The final weights' folder is uploaded and exported, so it holds only them.
  Path ChecksumsOf(const Path& folder) const {
    return folder == weights() ? context_.folder / kWeightChecksums
                               : folder / run::kChecksumsFile;
  }

  absl::StatusOr<v1::Result> MeasureSaved(const Path& folder) {
    RETURN_IF_ERROR(inputs_.Add({folder, ChecksumsOf(folder)}));
    return Measure(folder);
  }

  absl::StatusOr<v1::Result> Measure(const Path& folder) const {
    // In bf16, the micro-batch size affects rounding. Score with the same size
    // as the base model, even if training had to halve it.
    tasks::TaskContext scoring = context_;
    scoring.placement.halvings = 0;
    return task_.Score(scoring, problem_, folder, base_ ? &*base_ : nullptr,
                       call_.ranks);
  }

  const tasks::Task& task_;
  const tasks::TaskContext& context_;
  const tasks::Problem& problem_;
  const Invocation& call_;
  StageInputs& inputs_;
  std::optional<v1::Result> base_;
  v1::Result result_;
};

// How much of the base model a command needs, if any.
std::optional<model::ModelFiles> ModelNeededBy(run::RunnerCommand command) {
  switch (command) {
    case run::RunnerCommand::kTopology:
      return std::nullopt;
    case run::RunnerCommand::kShape:
      return model::ModelFiles::kConfig;
    case run::RunnerCommand::kInspect:
    case run::RunnerCommand::kTokens:
      return model::ModelFiles::kIdentity;
    default:
      return model::ModelFiles::kWeights;
  }
}

absl::StatusOr<v1::Result> Dispatch(run::RunnerCommand command,
                                    const Invocation& call) {
  ASSIGN_OR_RETURN(
      const tasks::Task* task,
      FindKnownTask(call, command == run::RunnerCommand::kRun ||
                              command == run::RunnerCommand::kScore));
  const v1::Campaign& campaign = call.job.campaign();
  const std::optional<model::ModelFiles> need = ModelNeededBy(command);
  model::Snapshot model;
  if (campaign.task().has_base_model() && need) {
    auto located =
        LocateModel(campaign.model(), *need, call.ranks, call.progress);
    // Once a campaign has pinned its model, lacking it is the machine's fault.
    if (!located.ok() && !campaign.model().content_hash().empty()) {
      return absl::UnavailableError(located.status().message());
    }
    ASSIGN_OR_RETURN(model, std::move(located));
  }
  // Each trained tensor's optimizer state takes several times its size.
  model::BaseWeights base(model.folder, call.progress,
                          /*room_for_both=*/call.ranks.size() == 1);
  tasks::TaskContext context{
      campaign,    call.job.recipe(), call.job.attachments(), model.folder,
      call.folder, call.placement,    call.progress,          &base};
  for (const v1::Campaign& relative : call.job.relatives()) {
    context.relatives.push_back(&relative);
  }
  const v1::Split split = call.job.split();
  const tasks::Problem problem{
      split != v1::SPLIT_PUBLIC, call.job.seeds().topology(),
      call.job.seeds().split(),
      split == v1::SPLIT_SEALED || split == v1::SPLIT_WHOLE,
      split == v1::SPLIT_WHOLE};
  const auto answer = [&](const absl::StatusOr<Json>& json) {
    return json.ok()
               ? WriteFile(call.folder / run::kAnswerFile, DumpJson(*json))
               : json.status();
  };
  const bool all_stages = command == run::RunnerCommand::kRun;
  const bool reads_weights = all_stages ||
                             command == run::RunnerCommand::kTrain ||
                             command == run::RunnerCommand::kScore ||
                             command == run::RunnerCommand::kMerge;
  // Others' code reads the model's files at times of its own.
  if (call.job.recipe().has_trainer() || campaign.has_evaluator()) {
    model.stamps.clear();
  }
  StageInputs inputs(reads_weights ? model : model::Snapshot(),
                     call.checkpoints, all_stages, call.ranks, call.progress);
  Stages stages(*task, context, problem, call, inputs);
  const auto carry_out = [&] {
    switch (command) {
      case run::RunnerCommand::kRun:
        return stages.Run();
      case run::RunnerCommand::kPrepare:
        return stages.Prepare();
      case run::RunnerCommand::kTrain:
        return stages.Train();
      case run::RunnerCommand::kScore:
        return stages.Score();
      case run::RunnerCommand::kMerge:
        return answer(WriteExport(context, call.job));
      case run::RunnerCommand::kInspect:
        // An opened campaign has been checked, and comes without its files.
        return Inspect(campaign.has_create_time() ? nullptr : task, context,
                       model);
      case run::RunnerCommand::kShape:
        return Inspect(nullptr, context, model);
      case run::RunnerCommand::kFetch:
        return answer(
            Json{{"folder", model.folder},
                 {"hash", model.content_hash},
                 {"revision", If(!model.revision.empty(), model.revision)}});
      case run::RunnerCommand::kTopology:
        return answer(task->Describe(context, problem));
      case run::RunnerCommand::kTokens:
        return answer(ShowTokens(*task, context, problem));
      case run::RunnerCommand::kDamage:
        return answer(stages.MeasureDamage(model.content_hash));
      case run::RunnerCommand::kGpus:
      case run::RunnerCommand::kTrials:
        break;
    }
    return absl::InternalError("that command takes no job");
  };
  if (absl::Status status = carry_out(); !status.ok()) {
    // A damaged file can pass for a bad recipe.
    if (FailureOf(status) != v1::FAILURE_INFRASTRUCTURE) {
      RETURN_IF_ERROR(inputs.Verify());
    }
    return status;
  }
  RETURN_IF_ERROR(call.ranks.OnFirst([&] {
    RETURN_IF_ERROR(inputs.Verify());
    // No stage is left to read them, and a merge would make them stale.
    if (all_stages) {
      RemoveAll(call.folder / kRowChecksums);
      RemoveAll(call.folder / kWeightChecksums);
    }
    return absl::OkStatus();
  }));
  return stages.result();
}

}  // namespace

v1::Result ResultOfException(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const c10::Error& error) {
    const std::string_view message = error.what_without_backtrace();
    // Only libtorch's GPU allocator throws OutOfMemoryError. For NCCL, cuBLAS
    // and the CPU allocator, match the message.
    const bool out_of_memory =
        dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
        absl::StrContains(message, "can't allocate memory") ||
        absl::StrContains(message, "out of memory") ||
        absl::StrContains(message, "_STATUS_ALLOC_FAILED");
    return run::FailedResult(
        out_of_memory ? v1::FAILURE_OUT_OF_MEMORY : v1::FAILURE_INFRASTRUCTURE,
        message);
  } catch (const std::bad_alloc&) {
    return run::FailedResult(v1::FAILURE_OUT_OF_MEMORY, "out of main memory");
  } catch (const std::exception& error) {
    return run::FailedResult(v1::FAILURE_INFRASTRUCTURE, error.what());
  }
}

v1::Result Execute(run::RunnerCommand command, const Invocation& invocation) {
  absl::StatusOr<v1::Result> result;
  try {
    result = Dispatch(command, invocation);
  } catch (const std::exception&) {
    return ResultOfException(std::current_exception());
  }
  if (result.ok()) return *result;
  return run::FailedResult(FailureOf(result.status()),
                           result.status().message());
}

}  // namespace temper::runner
