// The planner's choices, for planner.py. Each line in has a "space", a "seed"
// and "trials". With "pending" it is answered by the "next" values, or else the
// "best" trial.

#include "client/plan/planner.h"

#include <iostream>

#include "client/plan/space.h"
#include "common/base/json_file.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/formats/document.h"

namespace temper {
namespace {

absl::StatusOr<Json> Advise(const std::string& line) {
  ASSIGN_OR_RETURN(const Json ask, ParseJsonObject(line, "the line"));
  ASSIGN_OR_RETURN(const formats::Node root,
                   formats::ParseDocument("the space", DumpJson(ask["space"])));
  ASSIGN_OR_RETURN(const client::Space space, client::Space::Read(root, {}));
  const auto read = [&](const Json& values) {
    return space.PointOf(values.get<client::Values>()).value();
  };
  std::vector<client::Trial> trials;
  for (const Json& trial : ask["trials"]) {
    trials.push_back({read(trial[0]), trial[1]});
  }
  if (!ask.contains("pending")) {
    return Json{{"best", client::ChooseBest(space, trials).near}};
  }
  std::vector<client::Point> pending;
  for (const Json& values : ask["pending"]) pending.push_back(read(values));
  Random random(ask["seed"], trials.size(), pending.size());
  const auto next =
      client::ChooseNext(space, trials, pending, random,
                         [](const client::Point&) { return true; });
  return Json{{"next", space.ValuesOf(next.value().point)}};
}

}  // namespace

}  // namespace temper

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    const auto advice = temper::Advise(line);
    if (!advice.ok()) {
      return temper::ReportExit("bench-planner", advice.status());
    }
    std::cout << temper::DumpJson(*advice) << '\n' << std::flush;
  }
}
