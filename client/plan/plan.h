// A plan: a recipe, a space around it, and the PRs that it has made. Those PRs
// are all its state, so it goes on wherever it is read again.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/plan/space.h"
#include "client/plan/surrogate.h"
#include "common/files.h"
#include "common/input/document.h"
#include "temper/v1/client_service.pb.h"
#include "temper/v1/recipe.pb.h"
#include "temper/v1/resources.pb.h"

namespace temper {

class Plan {
 public:
  // Reads a space file. The plan's name follows from what the file means.
  static absl::StatusOr<Plan> Read(const Path& path,
                                   const v1::Campaign& campaign);

  // Takes in a PR of the campaign as it now is. Others' are not proposed again.
  void See(const v1::Pr& pr);

  // The next PR. Nothing if every recipe of the space has been tried.
  std::optional<v1::SubmitRequest> Propose();

  // The PR whose recipe is likeliest to be best, and its expected score.
  std::optional<std::pair<int, double>> Best() const;

  const std::string& name() const { return name_; }
  const std::map<int, v1::Pr>& own() const { return own_; }

 private:
  struct Evidence {
    std::vector<Trial> trials;
    std::vector<int> prs;  // Of the trials.
    std::vector<Point> pending;
  };

  Plan() = default;
  absl::Status CheckSpace(const Node& where) const;
  v1::SubmitRequest RequestAt(const Point& point) const;
  absl::StatusOr<v1::Recipe> RecipeAt(const Point& point) const;
  Evidence Gather() const;
  double sign() const { return campaign_.task().lower_is_better() ? -1 : 1; }

  std::string name_;
  std::string title_;
  v1::Campaign campaign_;
  v1::SubmitRequest base_;
  Space space_;
  std::map<int, v1::Pr> own_;
  std::map<int, Point>
      points_;  // Of every PR that is known to lie in the space.
  std::map<std::string, v1::Pr> by_hash_;  // All the campaign's.
  std::map<int, std::string> hashes_;
};

}  // namespace temper
