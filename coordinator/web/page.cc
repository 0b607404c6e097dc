#include "coordinator/web/page.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/status.h"
#include "coordinator/ranking/board.h"

namespace temper {
namespace {

constexpr int kMaxRows = 200;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="refresh" content="5">
<title>Temper</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
section { overflow-x: auto }
h2 { margin-bottom: 0 }
p, small { opacity: .7 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
td, th { padding: .4rem .7rem; border-bottom: 1px solid #8884; text-align: right }
.text { text-align: left }
small { display: block }
</style>
<h1>Temper</h1>
)";

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string RenderRow(const v1::Board::Row& row,
                      const std::vector<std::string>& metrics) {
  std::string html = absl::StrFormat(
      "<tr><td>%d<td>%d<td class=text>%s<small>%s</small><small>%s</small>"
      "<td><b>%.3f</b>",
      row.rank(), row.pr(), Escaped(row.title()), Escaped(row.group()),
      Escaped(absl::StrJoin(row.notes(), "; ")), row.score());
  for (const std::string& name : metrics) {
    const auto found = row.metrics().find(name);
    html += found == row.metrics().end()
                ? "<td>-"
                : absl::StrFormat("<td>%.3f", found->second);
  }
  return absl::StrCat(html, "<td>", row.runs(), "\n");
}

std::string RenderBoard(const v1::Board& board) {
  const v1::Campaign& campaign = board.campaign();
  std::string html = absl::StrFormat(
      "<section><h2>%s</h2><p>Held-out scores · %s · %s · %d ranked, %d "
      "pending</p>",
      Escaped(campaign.name()), Escaped(campaign.task().name()),
      Escaped(campaign.model().name()), board.rows_size(), board.pending());
  if (board.rows().empty()) return html + "</section>";
  html += "<table><tr><th>rank<th>PR<th class=text>title<th>score";
  std::vector<std::string> metrics;
  for (const v1::MetricSpec& metric : campaign.task().metrics()) {
    if (!metric.on_board()) continue;
    absl::StrAppend(&html, "<th>",
                    Escaped(metrics.emplace_back(metric.name())));
  }
  html += "<th>runs\n";
  for (const v1::Board::Row& row : board.rows()) {
    if (row.rank() <= kMaxRows) html += RenderRow(row, metrics);
  }
  return html + "</table></section>";
}

}  // namespace

std::string RenderPage(const View& view) {
  std::string html(kHead);
  if (view.state().campaigns().empty()) {
    html += "<p>No campaign yet. Run <code>temper campaign create FILE</code>.";
  }
  for (const auto& [name, campaign] : view.state().campaigns()) {
    html += RenderBoard(MakeBoard(view, campaign, v1::SPLIT_HELDOUT));
  }
  return html;
}

}  // namespace temper
