#include "client/report/model_card.h"

#include "absl/strings/str_cat.h"
#include "client/render/table.h"
#include "client/report/document.h"
#include "common/base/text.h"
#include "common/spec/recipe_identity.h"

namespace temper::client {
namespace {

// The hub refuses a base_model that is not one of its own.
std::string CardMetadata(const v1::BaseModel& model, bool adapter) {
  return absl::StrCat("---\nlibrary_name: ", adapter ? "peft" : "transformers",
                      "\npipeline_tag: text-generation\n",
                      model.revision().empty()
                          ? ""
                          : "base_model: " + DumpJson(model.name()) + "\n",
                      "tags: [temper]\n---\n\n");
}

void WriteCardScores(const v1::GetPrResponse& reply, Document& out) {
  const v1::Outcome& own = reply.pr().runs(0).outcome();
  const v1::Board::Row& row = reply.row();
  out.Heading("Scores");
  std::vector<std::vector<std::string>> rows = {
      {"metric", ">these weights, public", ">the recipe, held out"},
      {"score", own.has_score() ? FormatMetric(own.score()) : "-",
       reply.has_row() ? FormatMetric(row.score()) : "-"}};
  for (const v1::MetricSpec& metric : reply.campaign().task().metrics()) {
    if (!own.metrics().contains(metric.name())) continue;
    const auto held = row.metrics().find(metric.name());
    rows.push_back(
        {metric.name(), FormatMetric(own.metrics().at(metric.name())),
         held == row.metrics().end() ? "-" : FormatMetric(held->second)});
  }
  out.Rows(rows);
  if (!reply.has_row()) return;
  out.Paragraph(absl::StrCat(
      "The held-out column is the mean of ", Count(row.runs(), "run"),
      " of the same recipe, trained anew and scored on secret problems.",
      row.below_floor()
          ? " The recipe is below the floor that its campaign requires."
          : ""));
}

void WriteCardDamage(const v1::Detail& detail, Document& out) {
  out.Heading("Damage");
  for (const v1::Detail::Table& table : detail.tables()) {
    if (table.name() != "damage") continue;
    out.Paragraph(
        "The tuned model against the base model, on general prompts. A score "
        "of 1 is no change.");
    std::vector<std::vector<std::string>> rows = {
        {table.columns().begin(), table.columns().end()}};
    for (const auto& row : table.rows()) {
      rows.emplace_back(row.cells().begin(), row.cells().end());
    }
    return out.Rows(rows);
  }
  out.Paragraph(
      "Its campaign did not run the damage suite. The command temper damage "
      "runs it on this folder.");
}

}  // namespace

std::string ModelCard(const v1::GetPrResponse& reply, bool adapter,
                      const std::string& caveat) {
  const v1::Campaign& campaign = reply.campaign();
  const v1::BaseModel& model = campaign.model();
  const v1::Recipe& recipe = reply.pr().recipe();
  const auto out = Document::Markdown(
      recipe.title().empty() ? absl::StrCat("PR ", reply.pr().number())
                             : recipe.title());
  // A folder's path says nothing to a reader elsewhere.
  const std::string base =
      model.revision().empty()
          ? Path(model.name()).filename().string()
          : absl::StrCat(model.name(), " (revision ",
                         model.revision().substr(0, 12), ")");
  out->Paragraph(absl::StrCat(
      adapter ? "A LoRA adapter for " : "A fine-tune of ", base,
      ", made with Temper: PR ", reply.pr().number(), " of the campaign ",
      campaign.name(), ", on the task ", campaign.task().name(), "."));
  if (campaign.chat().plain()) {
    out->Paragraph("It has no chat template. Prompt it with plain text.");
  }
  WriteCardScores(reply, *out);
  if (!caveat.empty()) out->Paragraph(caveat);
  WriteCardDamage(reply.detail(), *out);
  out->Heading("Recipe");
  std::string settings;
  for (const auto& [key, value] : spec::ChangedSettings(recipe)) {
    absl::StrAppend(&settings, key, ": ", value, "\n");
  }
  out->Code(settings);
  out->Paragraph(
      absl::StrCat("Other settings have their defaults. The recipe's hash is ",
                   reply.pr().hash().substr(0, 16), "."));
  return CardMetadata(model, adapter) + out->Finish();
}

}  // namespace temper::client
