#include "client/render/analysis_text.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/render/table.h"
#include "common/base/text.h"

namespace temper::client {
namespace {

constexpr int kWhiskerWidth = 40;
constexpr size_t kMostCurves = 6;
constexpr size_t kMostPredictions = 10;

std::string ValueText(const Json& value) {
  if (value.is_null()) return "none";
  const std::string text = value;
  double number = 0;
  // Three digits tell sampled values apart.
  if (text.size() > 8 && absl::SimpleAtod(text, &number)) {
    return absl::StrFormat("%.3g", number);
  }
  return Shorten(Printable(text), 24);
}

std::string IntervalText(const Json& point) {
  return FormatMetric(point["low"]) + " to " + FormatMetric(point["high"]);
}

// A dot with its interval, on a scale from `least` to `most`.
std::string Whisker(const Json& point, double least, double most) {
  const auto column = [&](const char* key) {
    return std::lround((kWhiskerWidth - 1) *
                       (point[key].get<double>() - least) /
                       std::max(most - least, 1e-12));
  };
  std::string line(column("low"), ' ');
  for (int64_t at = column("low"); at <= column("high"); ++at) {
    line += at == column("estimate") ? "●" : "─";
  }
  return line;
}

std::string SettingCurvesText(const std::vector<Json>& settings) {
  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  for (const Json& setting : settings) {
    for (const Json& point : setting["curve"]) {
      least = std::min(least, point["low"].get<double>());
      most = std::max(most, point["high"].get<double>());
    }
  }
  Table table({"", ">", ">", ""});
  for (const Json& setting : settings) {
    table.Add({"", "", "", ""});
    std::string name = setting["setting"];
    for (const Json& point : setting["curve"]) {
      table.Add({std::exchange(name, ""), ValueText(point["value"]),
                 FormatMetric(point["estimate"]),
                 "│" + Whisker(point, least, most)});
    }
  }
  return table.Render();
}

std::string NotesOnSettings(const Json& analysis) {
  std::string text;
  for (const Json& setting : analysis["importance"]) {
    if (setting["varies_with"].empty()) continue;
    absl::StrAppend(
        &text, Printable(setting["setting"].get<std::string>()),
        " always changes together with ",
        Printable(absl::StrJoin(
            setting["varies_with"].get<std::vector<std::string>>(), ", ")),
        ", and stands for them all.\n");
  }
  if (!analysis["ignored"].empty()) {
    absl::StrAppend(
        &text, "Not taken as settings: ",
        Printable(absl::StrJoin(
            analysis["ignored"].get<std::vector<std::string>>(), ", ")),
        ".\n");
  }
  for (const Json& note : analysis["notes"]) {
    absl::StrAppend(&text, "Note: ", Printable(note.get<std::string>()), ".\n");
  }
  return text.empty() ? text : "\n" + text;
}

}  // namespace

std::string EffectsText(const Json& analysis) {
  Table table({"change", ">effect", "95% interval", ">p", ""});
  bool known = false;
  for (const Json& effect : analysis["effects"]) {
    known = !effect["p"].is_null();
    table.Add(
        {absl::StrJoin(effect["factors"], "  with  ",
                       [](std::string* out, const Json& f) {
                         absl::StrAppend(out, f["key"].get<std::string>(), " ",
                                         f["from"].get<std::string>(), " → ",
                                         f["to"].get<std::string>());
                       }),
         absl::StrFormat("%+.3f", effect["effect"].get<double>()),
         known ? absl::StrFormat("%+.3f to %+.3f", effect["low"].get<double>(),
                                 effect["high"].get<double>())
               : "-",
         known ? FormatMetric(effect["p"]) : "-",
         effect["significant"] ? "clear" : ""});
  }
  std::string text = absl::StrFormat(
      "%s: effects on the held-out %s, from %s on %s\n\n%s\n%s\n",
      analysis["study"].get<std::string>(),
      analysis["metric"].get<std::string>(),
      Count(analysis["conditions"], "condition"),
      Count(analysis["seeds"], "seed"), table.Render(),
      known ? "Intervals and p values are corrected for looking at this many "
              "effects (Holm)."
            : "One seed gives no interval. Run the same sweep with --runs 3.");
  if (!analysis["failed"].empty()) {
    absl::StrAppend(
        &text, "PR ",
        absl::StrJoin(analysis["failed"].get<std::vector<int>>(), ", "),
        " failed its public run, and counts at the failure score.\n");
  }
  return text;
}

std::string ImportanceText(const Json& analysis, std::string_view noun) {
  const std::string metric = Printable(analysis["metric"].get<std::string>());
  Table table({"setting", ">share", "matters?", "as it grows", "best", "worst",
               ">best minus worst"});
  std::vector<Json> drawn;
  for (const Json& setting : analysis["importance"]) {
    const double effect = setting["effect"];
    table.Add(
        {setting["setting"],
         absl::StrFormat("%.0f%%", 100 * setting["importance"].get<double>()),
         setting["verdict"],
         setting["direction"].is_null() || setting["verdict"] == "unclear"
             ? ""
             : setting["direction"].get<std::string>(),
         ValueText(setting["best"]), ValueText(setting["worst"]),
         absl::StrFormat("%+.3f ±%.3f", effect,
                         setting["high"].get<double>() - effect)});
    if (setting["verdict"] != "unclear" && drawn.size() < kMostCurves) {
      drawn.push_back(setting);
    }
  }
  const double explained = analysis["explained"];
  std::string text = absl::StrFormat(
      "What matters for %s (%s is better), from %s\n\n%s\n%s\n", metric,
      analysis["lower_is_better"] ? "lower" : "higher",
      Count(analysis["scored"], noun), table.Render(),
      analysis["predicts"]
          ? absl::StrFormat("In cross-validation, the settings predict %.0f%% "
                            "of its variance.",
                            100 * explained)
          : "In cross-validation, the settings predict no better than the mean "
            "does, so trust none of this yet.");
  if (!drawn.empty()) {
    absl::StrAppend(&text, "\nThe mean ", metric,
                    " if every run had that value, with its 95% interval:\n",
                    SettingCurvesText(drawn));
  }
  return text + NotesOnSettings(analysis);
}

std::string PredictionsText(const Json& analysis) {
  std::vector<Json> rows;
  std::ranges::copy_if(analysis["rows"], std::back_inserter(rows),
                       [](const Json& row) { return row["score"].is_null(); });
  if (rows.empty()) return "";
  const double sign = analysis["lower_is_better"] ? 1 : -1;
  std::ranges::stable_sort(rows, {}, [&](const Json& row) {
    return sign * row["estimate"].get<double>();
  });
  Table table({">row", ">predicted", "95% interval"});
  for (size_t i = 0; i < std::min(rows.size(), kMostPredictions); ++i) {
    table.Add({DumpJson(rows[i]["row"]), FormatMetric(rows[i]["estimate"]),
               IntervalText(rows[i])});
  }
  return absl::StrCat("\n", Count(rows.size(), "row"), " with no score",
                      rows.size() > kMostPredictions
                          ? ". These are the most promising, and --json has all"
                          : "",
                      ":\n\n", table.Render());
}

}  // namespace temper::client
