#include "coordinator/ranking/board.h"

#include <algorithm>
#include <optional>

#include "common/input/recipe_identity.h"
#include "common/input/task_options.h"
#include "common/names.h"
#include "coordinator/schedule/attempt.h"

namespace temper {
namespace {

class Mean {
 public:
  void Add(double value) { mean_ += (value - mean_) / ++count_; }
  double value() const { return mean_; }
  int count() const { return count_; }

 private:
  double mean_ = 0;
  int count_ = 0;
};

std::string GroupOf(const v1::Campaign& campaign, v1::Recipe recipe) {
  if (campaign.group_by().empty()) return "";
  CompleteOptions(campaign.task().recipe_options(), *recipe.mutable_options())
      .IgnoreError();  // They were checked at submit.
  const std::string value = RecipeSettings(recipe)[campaign.group_by()];
  return value.empty() ? "none" : value;
}

std::optional<v1::Board::Row> MakeRow(const v1::Campaign& campaign,
                                      const v1::Pr& pr, v1::Split split) {
  const v1::TaskSpec& task = campaign.task();
  Mean score;
  std::map<std::string, Mean> metrics;
  std::set<std::string> notes;
  for (const v1::Run& run : pr.runs()) {
    if (run.split() != split) continue;
    const v1::Outcome& outcome = run.outcome();
    if (outcome.has_score()) {
      score.Add(outcome.score());
      for (const auto& [name, value] : outcome.metrics()) {
        metrics[name].Add(value);
      }
      for (const auto& code : outcome.notes()) {
        notes.insert(ExplainNote(task, code));
      }
    } else if (IsRecipeFault(outcome.failure()) && task.has_failure_score()) {
      score.Add(task.failure_score());
      notes.emplace(Explain(outcome.failure()));
    }
  }
  if (score.count() == 0) return std::nullopt;
  // Its own text could teach a model the answers to a panel.
  for (const v1::Anchor* anchor : {&pr.recipe().replay(), &pr.recipe().kl()}) {
    if (!anchor->file().empty() || !anchor->prompts().empty()) {
      notes.emplace("brings its own data");
    }
  }
  v1::Board::Row row;
  row.set_pr(pr.number());
  row.set_title(pr.recipe().title());
  row.set_score(score.value());
  row.set_runs(score.count());
  row.set_group(GroupOf(campaign, pr.recipe()));
  row.mutable_notes()->Assign(notes.begin(), notes.end());
  for (const auto& [name, mean] : metrics) {
    (*row.mutable_metrics())[name] = mean.value();
  }
  return row;
}

void Rank(bool lower_is_better, v1::Board& board) {
  const auto key = [&](const v1::Board::Row& row) {
    return std::pair<std::string_view, double>(
        row.group(), lower_is_better ? row.score() : -row.score());
  };
  auto& rows = *board.mutable_rows();
  std::stable_sort(
      rows.pointer_begin(), rows.pointer_end(),
      [&](const auto* a, const auto* b) { return key(*a) < key(*b); });
  for (int i = 0, group_start = 0; i < rows.size(); ++i) {
    if (rows[i].group() != rows[group_start].group()) group_start = i;
    const bool tied = i > 0 && key(rows[i]) == key(rows[i - 1]);
    rows[i].set_rank(tied ? rows[i - 1].rank() : i - group_start + 1);
  }
}

}  // namespace

v1::Board MakeBoard(const View& view, const v1::Campaign& campaign,
                    v1::Split split) {
  v1::Board board;
  *board.mutable_campaign() = view.Of(campaign);
  board.set_split(split);
  for (const v1::Run* base : view.state().RunsOf(campaign.name(), 0)) {
    const v1::Run shown = view.Of(*base);
    if (shown.split() == split && shown.has_outcome()) {
      *board.mutable_base() = shown.outcome();
    }
  }
  for (const auto& [number, stored] : view.state().prs()) {
    if (stored.campaign() != campaign.name()) continue;
    const v1::Pr pr = view.Of(stored);
    if (IsActive(pr)) board.set_pending(board.pending() + 1);
    if (auto row = MakeRow(campaign, pr, split)) {
      *board.add_rows() = *std::move(row);
    }
  }
  Rank(campaign.task().lower_is_better(), board);
  return board;
}

}  // namespace temper
