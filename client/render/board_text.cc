#include "client/render/board_text.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/render/live.h"
#include "client/render/table.h"
#include "common/names.h"
#include "common/text.h"

namespace temper {
namespace {

// Notes go under the table, each once, with the PRs that it concerns.
std::string NotesText(const v1::Board& board) {
  std::map<std::string, std::vector<int>> prs_by_note;
  for (const v1::Board::Row& row : board.rows()) {
    for (const std::string& note : row.notes()) {
      prs_by_note[note].push_back(row.pr());
    }
  }
  std::string text;
  for (const auto& [note, prs] : prs_by_note) {
    const bool all = prs.size() > 1 && std::ssize(prs) == board.rows_size();
    absl::StrAppend(&text, all ? "Every PR" : "PR " + absl::StrJoin(prs, ", "),
                    ": ", Printable(note), "\n");
  }
  return text;
}

std::string RowsText(const v1::Board& board) {
  const v1::Campaign& campaign = board.campaign();
  std::vector<std::string> metrics;
  std::vector<std::string> headings = {campaign.group_by(), ">rank", ">PR",
                                       "title", ">score"};
  for (const v1::MetricSpec& metric : campaign.task().metrics()) {
    if (metric.on_board()) {
      headings.push_back(">" + metrics.emplace_back(metric.name()));
    }
  }
  headings.emplace_back(">runs");
  Table table(headings);
  const auto add = [&](std::vector<std::string> cells, const auto& values,
                       const std::string& runs) {
    for (const std::string& name : metrics) {
      cells.push_back(values.contains(name) ? FormatMetric(values.at(name))
                                            : "-");
    }
    cells.push_back(runs);
    table.Add(std::move(cells));
  };
  for (const v1::Board::Row& row : board.rows()) {
    add({row.group(), absl::StrCat(row.rank()), absl::StrCat(row.pr()),
         row.title(), FormatMetric(row.score())},
        row.metrics(), absl::StrCat(row.runs()));
  }
  if (board.base().has_score()) {
    add({"", "", "", "(base model)", FormatMetric(board.base().score())},
        board.base().metrics(), "");
  }
  return table.Render();
}

}  // namespace

std::string BoardText(const v1::Board& board) {
  std::string text = absl::StrFormat(
      "%s: %s scores, %s is better\n\n", board.campaign().name(),
      board.split() == v1::SPLIT_HELDOUT ? "held-out" : Name(board.split()),
      board.campaign().task().lower_is_better() ? "lower" : "higher");
  text += board.rows().empty() ? "No PR has a score yet.\n" : RowsText(board);
  std::string notes = NotesText(board);
  if (board.base().failure() != v1::FAILURE_UNSPECIFIED) {
    absl::StrAppend(&notes, "The base model could not be measured: ",
                    Printable(board.base().reason()), "\n");
  }
  if (board.rows_size() > 1) {
    notes += "Each score is from one topology, so a small lead may be luck.\n";
  }
  if (board.pending() > 0) {
    absl::StrAppend(&notes, board.pending(), " still queued or running.\n");
  }
  return notes.empty() ? text : absl::StrCat(text, "\n", notes);
}

std::string QueueText(const v1::ListQueueResponse& queue, bool waiting) {
  Table table(waiting ? std::vector<std::string>{">run", "campaign", "for",
                                                 "split", "worker", "status"}
                      : std::vector<std::string>(6));
  for (const v1::Run& run : queue.runs()) {
    const bool running = run.state() == v1::RUN_STATE_RUNNING;
    if (!running && !waiting) break;
    table.Add({waiting ? absl::StrCat(run.id()) : "",
               waiting ? run.campaign() : "", RunOwner(run), Name(run.split()),
               running ? run.attempt().worker() : "", RunStatus(run, true)});
  }
  const int more = waiting ? queue.total() - queue.runs_size() : 0;
  return table.Render() +
         (more > 0 ? absl::StrCat("and ", more, " more\n") : "");
}

std::string RunOwner(const v1::Run& run) {
  return run.pr() == 0 ? "base model" : absl::StrCat("PR ", run.pr());
}

std::string RunStatus(const v1::Run& run, bool with_progress) {
  const v1::Outcome& outcome = run.outcome();
  if (outcome.has_score()) return "scored " + FormatMetric(outcome.score());
  if (!outcome.reason().empty()) return "failed: " + outcome.reason();
  if (!run.waiting_for().empty()) return "waiting for " + run.waiting_for();
  if (with_progress && run.state() == v1::RUN_STATE_RUNNING) {
    return ProgressBar(run.progress());
  }
  return Name(run.state());
}

}  // namespace temper
