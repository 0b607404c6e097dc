#include "worker/runner/score/damage/report.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/base/text.h"
#include "common/spec/damage.h"
#include "worker/runner/score/tables.h"

namespace temper::score::damage {
namespace {

constexpr size_t kExamples = 12;

// The worst first, but each area's worst before any area's second worst.
std::vector<const Verdict*> MostChanged(const Report& report) {
  std::vector<const Verdict*> changed;
  for (const Verdict& item : report.items) {
    if (item.seen.after.text != item.seen.before.text) changed.push_back(&item);
  }
  std::ranges::stable_sort(changed, {}, [](const Verdict* item) {
    return std::pair(item->score(), -item->seen.surprise);
  });
  std::map<std::string, int> seen;
  std::map<const Verdict*, int> places;
  for (const Verdict* item : changed) {
    places[item] = seen[item->seen.prompt.area]++;
  }
  std::ranges::stable_sort(changed, {}, [&](const Verdict* item) {
    return std::pair(item->fault().empty(), places[item]);
  });
  changed.resize(std::min(changed.size(), kExamples));
  return changed;
}

std::string Shown(const score::Reply& reply) {
  return Printable(reply.text) + (reply.ended ? "" : "…");
}

Json ItemJson(const Verdict& item) {
  return {{"area", item.seen.prompt.area},
          {"prompt", absl::StrJoin(item.seen.prompt.turns, " / ")},
          {"before", item.seen.before.text},
          {"after", item.seen.after.text},
          {"before_ended", item.seen.before.ended},
          {"after_ended", item.seen.after.ended},
          {"score", item.score()},
          {"fault", If(!item.fault().empty(), item.fault())},
          {"drift", item.seen.drift},
          {"surprise", item.seen.surprise}};
}

}  // namespace

void AddMetrics(const Report& report, v1::Result& result) {
  auto& metrics = *result.mutable_outcome()->mutable_metrics();
  const std::string name(spec::kPreservation);
  metrics[name] = report.preservation;
  metrics[name + "_low"] = report.low;
  metrics[name + "_high"] = report.high;
  for (const Area& area : report.areas) {
    metrics[absl::StrCat(name, "_", area.name)] = area.score;
  }
  for (const Verdict& item : report.items) {
    (*result.mutable_detail()->mutable_items())[name].add_values(item.score());
  }
  (*result.mutable_detail()->mutable_items())[name + "_by_unit"]
      .mutable_values()
      ->Assign(report.by_unit.begin(), report.by_unit.end());
}

void AddTables(const Report& report, v1::Detail& detail) {
  v1::Detail::Table& areas =
      score::AddTable(detail, "damage", "Damage by area",
                      {"area", "score", "drift", "derailed", "lost", "broken"});
  for (const Area& area : report.areas) {
    score::AddRow(
        areas, {area.name, absl::StrFormat("%.2f", area.score),
                absl::StrFormat("%.3f", area.drift),
                absl::StrCat(area.derailed, " of ", area.prompts),
                area.had == 0 ? "-" : absl::StrCat(area.lost, " of ", area.had),
                absl::StrCat(area.broken, " (base ", area.broken_before, ")")});
  }
  v1::Detail::Table& examples =
      score::AddTable(detail, "most_changed", "Most changed general replies",
                      {"prompt", "verdict", "before", "after"});
  for (const Verdict* item : MostChanged(report)) {
    score::AddRow(
        examples,
        {Printable(absl::StrJoin(item->seen.prompt.turns, " / ")),
         absl::StrCat(item->fault().empty() ? "reworded" : item->fault(),
                      ", in ", item->seen.prompt.area),
         Shown(item->seen.before), Shown(item->seen.after)});
  }
}

Json ToJson(const Report& report) {
  Json json = {{"preservation", report.preservation},
               {"low", report.low},
               {"high", report.high},
               {"areas", Json::array()},
               {"examples", Json::array()},
               {"items", Json::array()}};
  for (const Area& area : report.areas) {
    const double prompts = area.prompts;
    json["areas"].push_back({{"name", area.name},
                             {"score", area.score},
                             {"prompts", area.prompts},
                             {"drift", area.drift},
                             {"derailed", area.derailed / prompts},
                             {"had", area.had},
                             {"lost", area.lost},
                             {"broken", area.broken / prompts},
                             {"broken_before", area.broken_before / prompts}});
  }
  for (const Verdict* item : MostChanged(report)) {
    json["examples"].push_back(ItemJson(*item));
  }
  for (const Verdict& item : report.items) {
    json["items"].push_back(ItemJson(item));
  }
  return json;
}

}  // namespace temper::score::damage
