#include "worker/runner/tasks/shared/damage_scoring.h"

#include "common/base/digest.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/run/adapter_folder.h"
#include "common/run/folder_checksums.h"
#include "common/run/run_folder.h"
#include "common/spec/damage.h"
#include "worker/runner/damage/report.h"
#include "worker/runner/model/config.h"
#include "worker/runner/model/io/foreign_weights.h"
#include "worker/runner/tasks/shared/text_scoring.h"

namespace temper::tasks {
namespace {

constexpr std::string_view kBaselineFile = "baseline.json";

absl::StatusOr<damage::Suite> SuiteFor(const TaskContext& context,
                                       const Problem& problem) {
  const auto option = [&](const char* name) -> const v1::OptionValue& {
    return spec::CampaignOption(context.campaign, name);
  };
  damage::Pool pool = damage::BuiltInPool();
  damage::Pool secret;
  if (const v1::InputFile& file = option("damage_pool").file();
      !file.name().empty()) {
    RETURN_IF_ERROR(damage::ReadPool(file, pool));
  }
  damage::Draw draw{spec::DamageAreasOf(context.campaign),
                    static_cast<int>(option("damage_prompts").integer())};
  if (problem.secret) draw.secret_seed = problem.split_seed;
  if (const v1::InputFile& file = option("secret_damage_pool").file();
      problem.secret && !file.name().empty()) {
    RETURN_IF_ERROR(damage::ReadPool(file, secret));
  }
  ASSIGN_OR_RETURN(auto prompts, damage::DrawPrompts(pool, secret, draw));
  return damage::Suite::For(context.base_model, context.Chat(),
                            std::move(prompts));
}

absl::StatusOr<v1::Result> CachedBaseline(const TaskContext& context,
                                          const std::string& model_hash,
                                          ops::Collective& ranks) {
  ASSIGN_OR_RETURN(const damage::Suite suite, SuiteFor(context, {}));
  const Path folder =
      CacheFolder() / "damage" /
      Sha256Hex(DumpJson({model_hash, suite.tokens(), spec::kDamageReplyTokens,
                          c10::toString(context.placement.type),
                          context.placement.device.is_cpu()}))
          .substr(0, 32);
  RETURN_IF_ERROR(MakeFolder(folder));
  v1::Result result;
  if (run::VerifyChecksums(folder, folder / run::kChecksumsFile).ok() &&
      run::ReadMessage(folder / kBaselineFile, result).ok()) {
    return result;
  }
  ASSIGN_OR_RETURN(const score::Readout base,
                   LoadTunedModel(context, context.base_model, ranks));
  ASSIGN_OR_RETURN(const damage::Baseline baseline, suite.AskBase(base));
  baseline.Store(*result.mutable_detail());
  RETURN_IF_ERROR(run::WriteMessage(folder / kBaselineFile, result));
  RETURN_IF_ERROR(run::WriteChecksums(folder, folder / run::kChecksumsFile,
                                      IgnoreProgress, kBaselineFile));
  return result;
}

// A model folder is read with its own config, and bare weights with the base
// model's.
absl::StatusOr<Path> Loadable(const TaskContext& context, const Path& tuned) {
  if (run::IsAdapterFolder(tuned)) return tuned;
  if (!Exists(tuned / "config.json")) {
    Path imported = context.folder / run::kWeightsFolder;
    RETURN_IF_ERROR(model::ImportWeights(tuned, context.base_model, imported,
                                         context.placement.type,
                                         context.progress));
    return imported;
  }
  ASSIGN_OR_RETURN(const model::DecoderConfig own,
                   model::ReadDecoderConfig(tuned));
  ASSIGN_OR_RETURN(const model::DecoderConfig base,
                   model::ReadDecoderConfig(context.base_model));
  if (own.shape.vocabulary() == base.shape.vocabulary()) return tuned;
  return BadInput(
      tuned.string(), " has a vocabulary of ", own.shape.vocabulary(),
      " tokens, and the base model ", base.shape.vocabulary(),
      "; name the model that it was tuned from, with the same tokens");
}

}  // namespace

absl::Status CheckDamageSuite(const TaskContext& context) {
  if (!spec::MeasuresDamage(context.campaign)) return absl::OkStatus();
  for (const bool secret : {false, true}) {
    RETURN_IF_ERROR(SuiteFor(context, {secret}).status());
  }
  return absl::OkStatus();
}

bool CanTakeDamageSuite(const TaskContext& context) {
  return damage::Suite::For(context.base_model, context.Chat(),
                            damage::BuiltInPool().at("knowledge"))
      .ok();
}

absl::Status DamageExam::Ask(const score::Readout& model, v1::Result& result) {
  if (!spec::MeasuresDamage(context_.campaign)) return absl::OkStatus();
  ASSIGN_OR_RETURN(suite_, SuiteFor(context_, problem_));
  if (base_ == nullptr) {
    ASSIGN_OR_RETURN(const damage::Baseline baseline, suite_->AskBase(model));
    baseline.Store(*result.mutable_detail());
    observations_ = suite_->Unchanged(baseline);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto baseline,
                   damage::Baseline::From(base_->detail(), suite_->size()));
  ASSIGN_OR_RETURN(observations_, suite_->AskTuned(model, baseline));
  return absl::OkStatus();
}

absl::Status DamageExam::Finish(v1::Result& result) {
  if (!suite_) return absl::OkStatus();
  RETURN_IF_ERROR(suite_->ReadWithBase(
      [&] { return LoadTunedModel(context_, context_.base_model, ranks_); },
      observations_));
  report_ = damage::Judge(observations_);
  damage::AddMetrics(report_, result);
  if (!problem_.secret && base_ != nullptr) {
    damage::AddTables(report_, *result.mutable_detail());
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> MeasureDamage(const TaskContext& context,
                                   const std::string& model_hash,
                                   const Path& tuned, ops::Collective& ranks,
                                   v1::Result& result) {
  ASSIGN_OR_RETURN(const Path weights, Loadable(context, tuned));
  ASSIGN_OR_RETURN(const v1::Result base,
                   CachedBaseline(context, model_hash, ranks));
  const Problem problem;
  DamageExam exam(context, problem, &base, ranks);
  {
    ASSIGN_OR_RETURN(const score::Readout model,
                     LoadTunedModel(context, weights, ranks));
    RETURN_IF_ERROR(exam.Ask(model, result));
  }
  RETURN_IF_ERROR(exam.Finish(result));
  return damage::ToJson(exam.report());
}

}  // namespace temper::tasks
