#include "worker/runner/stages.h"

#include <malloc.h>

#include <cmath>
#include <set>

#include "ATen/Parallel.h"
#include "absl/strings/match.h"
#include "common/compute.h"
#include "common/fit/estimate.h"
#include "common/json_file.h"
#include "common/machine.h"
#include "common/records_json.h"
#include "common/run_folder.h"
#include "common/runner_process.h"
#include "common/status.h"
#include "worker/device/gpu.h"
#include "worker/model/foreign_weights.h"
#include "worker/runner/base_model.h"
#include "worker/runner/questions.h"
#include "worker/sandbox/own_trainer.h"
#include "worker/sandbox/view.h"
#include "worker/tasks/text_training.h"
#include "worker/train/loop.h"

namespace temper {
namespace {

absl::StatusOr<const Task*> FindKnownTask(const Invocation& call) {
  const v1::TaskSpec& wanted = call.job.campaign().task();
  for (const KnownTask& known : call.tasks) {
    if (known.spec.name() == wanted.name() &&
        known.spec.scorer_version() == wanted.scorer_version()) {
      return known.task.get();
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("this runner lacks version ", wanted.scorer_version(),
                   " of the scorer of ", wanted.name()));
}

class Stages {
 public:
  Stages(const Task& task, const TaskContext& context, const Problem& problem,
         const Invocation& call)
      : task_(task), context_(context), problem_(problem), call_(call) {}

  absl::Status Prepare() {
    return call_.ranks.OnFirst(
        [&] { return task_.Prepare(context_, problem_); });
  }

  absl::Status Train() {
    if (context_.recipe.has_trainer()) {
      return call_.ranks.OnFirst([&] { return TrainInSandbox(); });
    }
    ASSIGN_OR_RETURN(
        const auto objective,
        task_.MakeObjective(context_, call_.job.seeds().training()));
    const auto save = [&](const Path& folder) {
      context_.progress({"save"});
      return call_.ranks.OnFirst([&] {
        RETURN_IF_ERROR(MakeFolder(folder));
        return objective->Save(folder);
      });
    };
    const auto snapshot = [&](int step) {
      return WeightsAt(step) != weights() && CurveSteps().contains(step)
                 ? save(WeightsAt(step))
                 : absl::OkStatus();
    };
    ASSIGN_OR_RETURN(const Training training,
                     temper::Train(*objective, context_.recipe, call_.ranks,
                                   {.progress = context_.progress,
                                    .after_step = snapshot,
                                    .checkpoints = call_.checkpoints,
                                    .checkpoint_every = call_.checkpoint_every,
                                    .reduce_once = CanHoldAllGradients()}));
    result_.mutable_detail()->mutable_losses()->Assign(training.losses.begin(),
                                                       training.losses.end());
    result_.mutable_outcome()->set_trainer_version(kTrainerVersion);
    result_.mutable_outcome()->set_optimizer_bytes(training.optimizer_bytes);
    return save(weights());
  }

  // Reads back the files that are stored, so those are what was scored.
  absl::Status Score() {
    // The allocator keeps what training freed, and scoring's large tensors
    // would come on top of it.
    malloc_trim(0);
    if (call_.job.has_base()) base_ = call_.job.base();
    // A run outside a campaign has to measure the base model itself.
    if (!base_ && !context_.base_model.empty() && !call_.job.is_base()) {
      ASSIGN_OR_RETURN(base_, Measure(context_.base_model));
    }
    ASSIGN_OR_RETURN(const v1::Result scored, Measure(weights()));
    result_.MergeFrom(scored);
    for (const int step : CurveSteps()) {
      ASSIGN_OR_RETURN(const v1::Result point, WeightsAt(step) == weights()
                                                   ? scored
                                                   : Measure(WeightsAt(step)));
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

  // The base model has nothing to train, and is scored where it lies.
  absl::Status Run() {
    if (const Path external = call_.job.external_weights(); !external.empty()) {
      RETURN_IF_ERROR(call_.ranks.OnFirst([&] { return Import(external); }));
    } else if (!call_.job.is_base()) {
      RETURN_IF_ERROR(Prepare());
      RETURN_IF_ERROR(Train());
    }
    return Score();
  }

  absl::Status Merge() const {
    return MergeAdapter(
        call_.job.external_weights(), context_.base_model, weights(),
        SavesInBf16(context_.campaign, context_.recipe) ? at::kBFloat16
                                                        : at::kFloat,
        context_.progress);
  }

  const v1::Result& result() const { return result_; }

 private:
  // By the estimate, on every rank. Not once the run has run out of memory.
  bool CanHoldAllGradients() const {
    const Placement& placement = context_.placement;
    const int ranks = call_.ranks.size();
    if (ranks == 1 || placement.halvings > 0) return false;
    const bool on_cpu = placement.device.is_cpu();
    const int64_t room =
        on_cpu ? MainMemoryBytes() / ranks
               : ListGpus().gpus(placement.device.index()).memory_bytes();
    const Estimate estimate = EstimateRun(
        context_.campaign, context_.recipe,
        {on_cpu ? 0 : ranks, placement.recompute, /*reduce_once=*/true});
    return call_.ranks.Sum(estimate.memory_bytes <= room ? 0 : 1) == 0;
  }

  absl::Status Import(const Path& folder) const {
    return ImportWeights(folder, context_.base_model, weights(),
                         context_.placement.type, context_.progress);
  }

  absl::Status TrainInSandbox() const {
    const v1::Sandbox& sandbox = context_.campaign.sandbox();
    const TrainerOrder order{
        sandbox,
        context_.recipe,
        context_.attachments,
        context_.base_model,
        context_.folder / kRowsFile,
        context_.placement.device.is_cpu() ? v1::Machine() : ListGpus(),
        at::get_num_threads() * call_.ranks.size()};
    // One whose public run only just made it must not fail on a slower machine.
    const absl::Duration limit = absl::Seconds(sandbox.time_limit().seconds()) *
                                 (problem_.secret ? 2 : 1);
    return RunOwnTrainer(order, limit, context_.folder / "sandbox",
                         context_.progress,
                         [&](const Path& output) { return Import(output); });
  }

  Path weights() const {
    return call_.job.is_base() ? context_.base_model
                               : context_.folder / kWeightsFolder;
  }

  // A secret run has no curve. Any other that asks for one ends it at its last
  // step.
  std::set<int> CurveSteps() const {
    const auto& asked = context_.recipe.eval_at();
    if (problem_.secret || asked.empty()) return {};
    std::set<int> steps(asked.begin(), asked.end());
    steps.insert(context_.recipe.steps());
    return steps;
  }

  // Snapshots lie with the checkpoints, so that a resumed run still has them.
  Path WeightsAt(int step) const {
    return step == context_.recipe.steps()
               ? weights()
               : call_.checkpoints / absl::StrCat("snapshot-", step);
  }

  absl::StatusOr<v1::Result> Measure(const Path& folder) const {
    // In bf16 the cut into micro-batches changes the rounding. A run that had
    // to halve its own must still be scored as the base model was.
    TaskContext scoring = context_;
    scoring.placement.halvings = 0;
    return task_.Score(scoring, problem_, folder, base_ ? &*base_ : nullptr,
                       call_.ranks);
  }

  const Task& task_;
  const TaskContext& context_;
  const Problem& problem_;
  const Invocation& call_;
  std::optional<v1::Result> base_;
  v1::Result result_;
};

absl::StatusOr<v1::Result> Dispatch(std::string_view command,
                                    const Invocation& call) {
  ASSIGN_OR_RETURN(const Task* task, FindKnownTask(call));
  const v1::Campaign& campaign = call.job.campaign();
  const Need need = command == "shape" ? Need::kConfig
                    : command == "inspect" || command == "tokens"
                        ? Need::kIdentity
                        : Need::kWeights;
  Snapshot model;
  if (campaign.task().has_base_model() && command != "topology") {
    auto located = LocateModel(campaign.model(), need, call.progress);
    // Once a campaign has pinned its model, lacking it is the machine's fault.
    if (!located.ok() && !campaign.model().content_hash().empty()) {
      return absl::UnavailableError(located.status().message());
    }
    ASSIGN_OR_RETURN(model, std::move(located));
  }
  const TaskContext context{
      campaign,    call.job.recipe(), call.job.attachments(), model.folder,
      call.folder, call.placement,    call.progress};
  const Problem problem{call.job.split() != v1::SPLIT_PUBLIC,
                        call.job.seeds().topology(), call.job.seeds().split(),
                        call.job.split() == v1::SPLIT_SEALED};
  if (command == "inspect" || command == "shape") {
    // An opened campaign has been checked, and comes without its files.
    const bool whole = command == "inspect" && !campaign.has_create_time();
    RETURN_IF_ERROR(Inspect(whole ? task : nullptr, context, model));
    return v1::Result();
  }
  if (command == "fetch") {
    RETURN_IF_ERROR(WriteFile(
        call.folder / kAnswerFile,
        DumpJson({{"folder", model.folder},
                  {"hash", model.content_hash},
                  {"revision", If(!model.revision.empty(), model.revision)}})));
    return v1::Result();
  }
  if (command == "tokens" || command == "topology") {
    ASSIGN_OR_RETURN(const Json answer,
                     command == "tokens" ? ShowTokens(*task, context, problem)
                                         : task->Describe(context, problem));
    RETURN_IF_ERROR(WriteFile(call.folder / kAnswerFile, DumpJson(answer)));
    return v1::Result();
  }
  Stages stages(*task, context, problem, call);
  RETURN_IF_ERROR(command == "prepare" ? stages.Prepare()
                  : command == "train" ? stages.Train()
                  : command == "score" ? stages.Score()
                  : command == "merge" ? stages.Merge()
                                       : stages.Run());
  return stages.result();
}

}  // namespace

v1::Result ResultOfException(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const c10::Error& error) {
    const std::string_view message = error.what_without_backtrace();
    // Only libtorch's GPU allocator has a type for it. NCCL, cuBLAS and the CPU
    // allocator say it in words.
    const bool out_of_memory =
        dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
        absl::StrContains(message, "can't allocate memory") ||
        absl::StrContains(message, "out of memory") ||
        absl::StrContains(message, "_STATUS_ALLOC_FAILED");
    return FailedResult(
        out_of_memory ? v1::FAILURE_OUT_OF_MEMORY : v1::FAILURE_INFRASTRUCTURE,
        message);
  } catch (const std::bad_alloc&) {
    return FailedResult(v1::FAILURE_OUT_OF_MEMORY, "out of main memory");
  } catch (const std::exception& error) {
    return FailedResult(v1::FAILURE_INFRASTRUCTURE, error.what());
  }
}

v1::Result Execute(std::string_view command, const Invocation& invocation) {
  absl::StatusOr<v1::Result> result;
  try {
    result = Dispatch(command, invocation);
  } catch (const std::exception&) {
    return ResultOfException(std::current_exception());
  }
  if (result.ok()) return *result;
  const absl::Status& status = result.status();
  return FailedResult(IsDiverged(status)       ? v1::FAILURE_DIVERGED
                      : IsTrainerError(status) ? v1::FAILURE_TRAINER
                      : absl::IsInvalidArgument(status)
                          ? v1::FAILURE_REFUSED
                          : v1::FAILURE_INFRASTRUCTURE,
                      status.message());
}

}  // namespace temper
