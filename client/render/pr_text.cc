#include "client/render/pr_text.h"

#include <set>

#include "absl/strings/str_format.h"
#include "client/render/board_text.h"
#include "client/render/table.h"
#include "common/clock.h"
#include "common/input/recipe_identity.h"
#include "common/names.h"
#include "common/text.h"

namespace temper {
namespace {

constexpr int kIndent = 2;

std::string OrDash(const std::string& text) {
  return text.empty() ? "-" : text;
}

// Every setting that either recipe has changed from its default.
std::string ComparisonText(const v1::Pr& pr, const v1::Pr& parent) {
  auto own = RecipeSettings(pr.recipe());
  auto theirs = RecipeSettings(parent.recipe());
  std::set<std::string> keys;
  for (const v1::Pr* side : {&pr, &parent}) {
    for (const auto& change : Difference(DefaultRecipe(), side->recipe())) {
      keys.insert(change.key);
    }
  }
  Table table(
      {"", "recipe", "this PR", absl::StrCat("parent, PR ", parent.number())});
  for (const std::string& key : keys) {
    const bool changed = own[key] != theirs[key];
    table.Add({changed ? "*" : " ", key, OrDash(own[key]),
               changed ? OrDash(theirs[key]) : "same"});
  }
  return table.Render();
}

}  // namespace

std::vector<SettingChange> Difference(const v1::Recipe& from,
                                      const v1::Recipe& to) {
  auto before = RecipeSettings(from);
  auto after = RecipeSettings(to);
  for (const auto& [key, value] : before) after.try_emplace(key);
  std::vector<SettingChange> changes;
  for (const auto& [key, value] : after) {
    if (before[key] != value) changes.push_back({key, before[key], value});
  }
  return changes;
}

std::string RecipeText(const v1::Recipe& recipe) {
  Table table({"", ""});
  if (recipe.steps() == 0) table.Add({"steps", "0"});
  for (const SettingChange& change : Difference(DefaultRecipe(), recipe)) {
    if (!change.to.empty()) table.Add({change.key, change.to});
  }
  return table.Render(kIndent);
}

std::string OutcomesText(
    const v1::TaskSpec& task,
    const std::vector<std::pair<std::string, v1::Outcome>>& columns) {
  std::vector<std::string> headings = {""};
  std::vector<std::string> scores = {"score"};
  std::set<std::string> notes;
  for (const auto& [heading, outcome] : columns) {
    headings.push_back(">" + heading);
    scores.push_back(outcome.has_score() ? FormatMetric(outcome.score()) : "-");
    notes.insert(outcome.notes().begin(), outcome.notes().end());
  }
  Table table(headings);
  table.Add(scores);
  for (const v1::MetricSpec& metric : task.metrics()) {
    std::vector<std::string> cells = {metric.name()};
    for (const auto& [heading, outcome] : columns) {
      const auto found = outcome.metrics().find(metric.name());
      cells.push_back(
          found == outcome.metrics().end() ? "-" : FormatMetric(found->second));
    }
    table.Add(cells);
  }
  std::string text = table.Render(kIndent);
  for (const std::string& code : notes) {
    absl::StrAppend(&text, "  Note: ", Printable(ExplainNote(task, code)),
                    "\n");
  }
  return text;
}

std::string PrText(const v1::Pr& pr, const v1::Pr* parent,
                   const v1::TaskSpec& task) {
  const v1::Recipe& recipe = pr.recipe();
  std::string text = absl::StrFormat(
      "PR %d: %s\n%s, in %s, by %s, %s, %s\n", pr.number(),
      Printable(recipe.title()), Name(pr.state()), pr.campaign(),
      OrDash(Printable(pr.author())), FormatTime(pr.create_time()), pr.hash());
  if (!recipe.hypothesis().empty()) {
    absl::StrAppend(
        &text, "\nHypothesis: ", PrintableLines(recipe.hypothesis()), "\n");
  }
  if (!recipe.idea().empty()) {
    absl::StrAppend(&text, "Idea: ", Printable(recipe.idea()), "\n");
  }
  absl::StrAppend(&text, "\n",
                  parent ? ComparisonText(pr, *parent) : RecipeText(recipe));

  std::vector<std::pair<std::string, v1::Outcome>> columns;
  std::string unscored;
  for (const v1::Run& run : pr.runs()) {
    if (run.outcome().has_score()) {
      columns.emplace_back(Name(run.split()), run.outcome());
    } else {
      absl::StrAppend(&unscored, "  ", Name(run.split()),
                      " run: ", Printable(RunStatus(run, true)), "\n");
    }
  }
  if (!columns.empty()) {
    for (const v1::Run& run :
         parent ? parent->runs() : v1::Pr::default_instance().runs()) {
      if (!run.outcome().has_score()) continue;
      columns.emplace_back("parent " + Name(run.split()), run.outcome());
      columns.back().second.clear_notes();
    }
    absl::StrAppend(&text, "\n", OutcomesText(task, columns));
  }
  return unscored.empty() ? text : absl::StrCat(text, "\n", unscored);
}

}  // namespace temper
