#include "client/render/json.h"

#include "common/clock.h"
#include "common/input/recipe_identity.h"
#include "common/input/task_options.h"
#include "common/names.h"
#include "common/sorted.h"

namespace temper {
namespace {

Json If(bool present, Json value) {
  return present ? std::move(value) : Json();
}

Json Texts(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  return std::vector(texts.begin(), texts.end());
}

}  // namespace

Json ToJson(const v1::Outcome& outcome) {
  const bool failed = outcome.failure() != v1::FAILURE_UNSPECIFIED;
  return {{"score", If(outcome.has_score(), outcome.score())},
          {"metrics", Sorted(outcome.metrics())},
          {"notes", Texts(outcome.notes())},
          {"failure", If(failed, Name(outcome.failure()))},
          {"reason", If(failed, outcome.reason())},
          {"seconds", outcome.seconds()},
          {"peak_bytes", outcome.peak_bytes()},
          {"optimizer_bytes", outcome.optimizer_bytes()},
          {"trainer_version", outcome.trainer_version()},
          {"scorer_version", outcome.scorer_version()}};
}

Json ToJson(const v1::Detail& detail) {
  Json curve = Json::array();
  for (const auto& [step, outcome] : Sorted(detail.curve())) {
    curve.push_back({{"step", step},
                     {"score", If(outcome.has_score(), outcome.score())},
                     {"metrics", Sorted(outcome.metrics())}});
  }
  return {
      {"losses", std::vector(detail.losses().begin(), detail.losses().end())},
      {"curve", curve}};
}

Json ToJson(const v1::Run& run) {
  const v1::Progress& progress = run.progress();
  Json json = {
      {"run", run.id()},
      {"campaign", run.campaign()},
      {"pr", If(run.pr() != 0, run.pr())},
      {"split", Name(run.split())},
      {"replicate", run.replicate()},
      {"state", Name(run.state())},
      {"attempts", run.attempt().number()},
      {"worker", If(run.has_attempt(), run.attempt().worker())},
      {"gpus", run.attempt().gpus_size()},
      {"waiting_for", If(!run.waiting_for().empty(), run.waiting_for())},
      {"progress", If(run.has_progress(),
                      {{"stage", progress.stage()},
                       {"done", progress.done()},
                       {"total", progress.total()},
                       {"loss", If(progress.has_loss(), progress.loss())}})}};
  json.update(ToJson(run.outcome()));
  return json;
}

Json ToJson(const v1::Pr& pr) {
  return {{"pr", pr.number()},
          {"campaign", pr.campaign()},
          {"title", pr.recipe().title()},
          {"state", Name(pr.state())},
          {"author", pr.author()},
          {"parent", If(pr.parent() != 0, pr.parent())},
          {"created", FormatTime(pr.create_time())},
          {"hash", pr.hash()},
          {"recipe", RecipeToJson(pr.recipe())},
          {"runs", ToJsonList(pr.runs())}};
}

Json ToJson(const v1::Campaign& campaign) {
  const v1::BaseModel& model = campaign.model();
  return {{"name", campaign.name()},
          {"state", campaign.closed() ? "closed" : "open"},
          {"task", campaign.task().name()},
          {"model", If(campaign.has_model(), model.name())},
          {"model_revision", If(!model.revision().empty(), model.revision())},
          {"model_hash", If(campaign.has_model(), model.content_hash())},
          {"gpus", campaign.gpus()},
          {"options", OptionsToJson(campaign.options())},
          {"fixed", Sorted(campaign.fixed())},
          {"group_by", If(!campaign.group_by().empty(), campaign.group_by())},
          {"created", FormatTime(campaign.create_time())},
          {"deadline",
           If(campaign.has_deadline(), FormatTime(campaign.deadline()))}};
}

Json ToJson(const v1::Board& board) {
  Json rows = Json::array();
  for (const v1::Board::Row& row : board.rows()) {
    rows.push_back({{"rank", row.rank()},
                    {"pr", row.pr()},
                    {"title", row.title()},
                    {"score", row.score()},
                    {"runs", row.runs()},
                    {"metrics", Sorted(row.metrics())},
                    {"notes", Texts(row.notes())},
                    {"group", If(!row.group().empty(), row.group())}});
  }
  return {{"campaign", board.campaign().name()},
          {"split", Name(board.split())},
          {"lower_is_better", board.campaign().task().lower_is_better()},
          {"rows", rows},
          {"base", If(board.has_base(), ToJson(board.base()))},
          {"pending", board.pending()}};
}

Json ToJson(const v1::Worker& worker) {
  Json gpus = Json::array();
  for (const v1::Machine::Gpu& gpu : worker.machine().gpus()) {
    gpus.push_back(
        {{"name", gpu.name()}, {"memory_bytes", gpu.memory_bytes()}});
  }
  return {{"id", worker.id()},
          {"state", worker.lost()           ? "lost"
                    : worker.runs().empty() ? "idle"
                                            : "busy"},
          {"seen", FormatTime(worker.seen_time())},
          {"memory_bytes", worker.machine().memory_bytes()},
          {"gpus", gpus},
          {"runs", ToJsonList(worker.runs())}};
}

Json ToJson(const v1::Event& event) {
  return {{"cursor", event.cursor()},
          {"time", FormatTime(event.time())},
          {"kind", Name(event.kind())},
          {"campaign", event.campaign()},
          {"pr", If(event.pr() != 0, event.pr())},
          {"run", If(event.has_run(), ToJson(event.run()))}};
}

}  // namespace temper
