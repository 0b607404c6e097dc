#include "common/spec/floors.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/base/text.h"
#include "common/formats/values.h"
#include "common/spec/scoring_keys.h"

namespace temper::spec {
namespace {

constexpr int kMaxFloors = 16;

absl::Status ReadFloor(const formats::Node& node, std::string_view written,
                       v1::Floor& floor) {
  const std::string text =
      absl::StrReplaceAll(written, {{"≥", ">="}, {"≤", "<="}});
  const size_t at = text.find_first_of("<>");
  double bound = 0;
  if (at == std::string::npos || text[at + 1] != '=' ||
      !absl::SimpleAtod(text.substr(at + 2), &bound)) {
    return node.Error("found '", Shorten(Printable(written), 60),
                      "'; expected a metric, >= or <=, and a number, such as "
                      "preservation >= 0.9");
  }
  floor.set_metric(formats::KeyName(text.substr(0, at)));
  floor.set_bound(bound);
  floor.set_at_most(text[at] == '<');
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadFloors(const formats::Node& node, v1::Campaign& campaign) {
  campaign.set_no_floor(formats::KeyName(node.text) == "none");
  if (campaign.no_floor()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<formats::Node> items,
                   formats::ReadItems(node));
  for (const formats::Node& item : items) {
    for (const std::string_view part : absl::StrSplit(item.text, " and ")) {
      RETURN_IF_ERROR(ReadFloor(item, part, *campaign.add_floors()));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFloors(const v1::Campaign& campaign) {
  if (campaign.floors_size() > kMaxFloors) {
    return BadInput("the limit is ", kMaxFloors, " bounds");
  }
  const bool all_known = !campaign.task().has_base_model() ||
                         !campaign.model().content_hash().empty();
  std::vector<std::string> names;
  for (const v1::MetricSpec& metric : campaign.task().metrics()) {
    names.push_back(metric.name());
  }
  for (const v1::Floor& floor : campaign.floors()) {
    if (!std::isfinite(floor.bound())) {
      return BadInput("a bound must be a finite number");
    }
    RETURN_IF_ERROR(CheckMeasured(campaign, floor.metric()));
    if (!all_known || std::ranges::count(names, floor.metric()) > 0) continue;
    return BadInput("the campaign has no metric '",
                    Shorten(Printable(floor.metric()), 60), "'; ",
                    Suggest(floor.metric(), names));
  }
  return absl::OkStatus();
}

double Shortfall(const v1::Campaign& campaign, const Metrics& metrics) {
  double sum = 0;
  for (const v1::Floor& floor : campaign.floors()) {
    const auto found = metrics.find(floor.metric());
    const double miss = found == metrics.end() ? 1
                        : floor.at_most()      ? found->second - floor.bound()
                                               : floor.bound() - found->second;
    // A mean that equals the bound may be a hair off it.
    if (miss > 1e-9) sum += miss;
  }
  return sum;
}

std::string FloorsText(const v1::Campaign& campaign) {
  return absl::StrJoin(
      campaign.floors(), " and ", [](std::string* out, const v1::Floor& floor) {
        absl::StrAppend(out, floor.metric(), floor.at_most() ? " <= " : " >= ",
                        FormatNumber(floor.bound()));
      });
}

}  // namespace temper::spec
