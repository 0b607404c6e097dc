#include "coordinator/git/head_status.h"

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "coordinator/view/board.h"
#include "coordinator/view/view.h"

namespace temper::coordinator {
namespace {

constexpr size_t kMaxDescription = 140;

// Wraps `text` in a code fence that it cannot close, which disables @mentions
// and links.
std::string Quoted(const std::string& text) {
  std::string fence = "```";
  while (absl::StrContains(text, fence)) fence += '`';
  return absl::StrCat(fence, "text\n", PrintableLines(text), "\n", fence, "\n");
}

// GitHub refuses a description that is long, or has a four-byte character.
std::string Described(std::string text) {
  std::erase_if(text, [](char c) { return !absl::ascii_isprint(c); });
  return text.size() <= kMaxDescription
             ? text
             : text.substr(0, kMaxDescription - 3) + "...";
}

std::string ScoresTable(const v1::TaskSpec& task,
                        const std::map<v1::Split, v1::Board::Row>& rows) {
  std::string headings = "| split | runs | score |";
  std::string rule = "|---|--:|--:|";
  std::map<v1::Split, std::string> lines;
  for (const auto& [split, row] : rows) {
    lines[split] = absl::StrFormat("| %s | %d | %.3f |", api::Name(split),
                                   row.runs(), row.score());
  }
  for (const v1::MetricSpec& metric : task.metrics()) {
    if (!metric.on_board()) continue;
    absl::StrAppend(&headings, " ", metric.name(), " |");
    rule += "--:|";
    for (const auto& [split, row] : rows) {
      const auto found = row.metrics().find(metric.name());
      lines[split] += found == row.metrics().end()
                          ? " |"
                          : absl::StrFormat(" %.3f |", found->second);
    }
  }
  std::string table = absl::StrCat(headings, "\n", rule, "\n");
  for (const auto& [split, line] : lines) absl::StrAppend(&table, line, "\n");
  return table;
}

}  // namespace

HeadStatus StatusOfHead(const View& view, const v1::Head& head) {
  const std::string top =
      absl::StrCat("**Temper**, campaign `", head.campaign(), "`, commit ",
                   head.sha().substr(0, 12));
  if (!head.error().empty()) {
    return {head.will_retry() ? "pending" : "failure", Described(head.error()),
            absl::StrCat(
                top, head.will_retry() ? ", has to wait:" : ", was refused:",
                "\n\n", Quoted(head.error()))};
  }
  const v1::Pr& stored = view.state().prs().at(head.pr());
  const v1::Pr pr = view.Of(stored);
  std::map<v1::Split, v1::Board::Row> rows;
  for (const v1::Split split : {v1::SPLIT_PUBLIC, v1::SPLIT_HELDOUT}) {
    v1::Board::Row row = PlainRow(view, stored, split);
    if (row.runs() > 0) rows[split] = std::move(row);
  }
  std::string failure;
  bool fleets_fault = pr.state() == v1::PR_STATE_CANCELLED;
  for (const v1::Run& run : pr.runs()) {
    if (run.origin() == v1::ORIGIN_UNSPECIFIED &&
        run.state() == v1::RUN_STATE_FAILED) {
      failure = absl::StrCat(api::Name(run.split()),
                             " run: ", run.outcome().reason());
      fleets_fault = api::IsParked(run);
    }
  }
  const bool scored = failure.empty() && rows.contains(v1::SPLIT_HELDOUT);
  const std::string word = scored              ? "scored"
                           : api::IsActive(pr) ? "under way"
                                               : api::Name(pr.state());
  HeadStatus head_status{
      scored              ? "success"
      : api::IsActive(pr) ? "pending"
      : fleets_fault      ? "error"
                          : "failure",
      absl::StrCat("PR ", pr.number(), ": ", failure.empty() ? word : failure),
      absl::StrCat(
          top, pr.commit().sha() == head.sha() ? ", is" : ", has the recipe of",
          " PR ", pr.number(), ": ", word, ".\n\n")};
  if (scored) {
    const v1::Board::Row& row = rows.at(v1::SPLIT_HELDOUT);
    head_status.description =
        absl::StrFormat("PR %d: held-out score %.3f over %s", pr.number(),
                        row.score(), Count(row.runs(), "run"));
  }
  head_status.description = Described(head_status.description);
  if (!rows.empty()) {
    absl::StrAppend(
        &head_status.comment,
        ScoresTable(view.state().campaigns().at(pr.campaign()).task(), rows),
        "\nScores are noisy. `temper show ", pr.number(),
        "` has its rank, and how sure that is.\n\n");
  }
  if (!failure.empty()) head_status.comment += Quoted(failure);
  return head_status;
}

}  // namespace temper::coordinator
