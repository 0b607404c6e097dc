#include "client/plan/plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/plan/planner.h"
#include "client/plan/space.h"
#include "client/plan/surrogate.h"
#include "common/digest.h"
#include "common/files.h"
#include "common/input/attachments.h"
#include "common/input/document.h"
#include "common/input/recipe_identity.h"
#include "common/input/task_options.h"
#include "common/input/values.h"
#include "common/names.h"
#include "common/random.h"
#include "common/sorted.h"
#include "common/statistics/sample.h"
#include "common/status.h"
#include "common/submission.h"
#include "common/text.h"

namespace temper {
namespace {

std::string Listed(const Values& values) {
  return absl::StrJoin(values, " ", absl::PairFormatter("="));
}

// The recipe in a file that `node` names, or in `node` itself.
absl::StatusOr<v1::InputFile> BaseRecipe(const Node* node, const Path& path) {
  if (node != nullptr && node->kind == Node::Kind::kScalar) {
    return Annotate(ReadInputFile(path.parent_path() / node->text),
                    node->where);
  }
  v1::InputFile file;
  file.set_name(Printable(path.string()));
  if (node != nullptr) file.set_content(ToYaml(*node));
  return file;
}

}  // namespace

absl::StatusOr<Plan> Plan::Read(const Path& path,
                                const v1::Campaign& campaign) {
  ASSIGN_OR_RETURN(const v1::InputFile file, ReadInputFile(path));
  ASSIGN_OR_RETURN(const Node root, ParseDocument(file.name(), file.content()));
  Plan plan;
  plan.campaign_ = campaign;
  RETURN_IF_ERROR(ReadFields(
      root, {{"recipe", [](const Node&) { return absl::OkStatus(); }},
             {"space", [&](const Node& n) {
                return Then(Space::Read(n, campaign.task()),
                            [&](Space s) { plan.space_ = std::move(s); });
              }}}));
  RETURN_IF_ERROR(RequireField(root, "space", "{lr: {log: [1e-4, 1e-2]}}"));
  ASSIGN_OR_RETURN(const v1::InputFile recipe,
                   BaseRecipe(root.Find("recipe"), path));
  ASSIGN_OR_RETURN(plan.base_, SubmissionOf(recipe, {}));
  plan.base_.set_campaign(campaign.name());
  RETURN_IF_ERROR(plan.CheckSpace(*root.Find("space")));
  // The same draws give the same recipes, however the file spells them.
  Random random(0);
  Sha256 meaning;
  for (int i = 0; i < 50; ++i) {
    meaning.Add(RecipeHash(
        plan.RecipeAt(plan.space_.Draw(random)).value_or(v1::Recipe())));
  }
  plan.name_ = "plan-" + meaning.Finish().substr(0, 8);
  ASSIGN_OR_RETURN(const Node base,
                   ParseDocument(recipe.name(), recipe.content()));
  plan.title_ = Shorten(Printable(base.Find("title") ? base.Find("title")->text
                                                     : path.stem().string()),
                        24);
  return plan;
}

// A combination that makes no sense is passed over, but a choice that never
// does is a slip in the file.
absl::Status Plan::CheckSpace(const Node& where) const {
  constexpr int kDraws = 400;
  Random random(0);
  std::map<std::string, absl::Status> verdicts;  // By choice.
  std::set<std::string> groups;
  for (int i = 0; i < kDraws; ++i) {
    const Point point = space_.Draw(random);
    const absl::StatusOr<v1::Recipe> recipe = RecipeAt(point);
    if (recipe.ok()) {
      groups.insert(RecipeSettings(*recipe)[campaign_.group_by()]);
    }
    const Values values = space_.ValuesOf(point);
    for (const Dimension& d : space_.dimensions()) {
      if (!values.contains(d.key)) continue;
      const std::string choice =
          d.is_range() ? d.key : absl::StrCat(d.key, "=", values.at(d.key));
      const auto [at, added] = verdicts.try_emplace(choice, recipe.status());
      if (recipe.ok()) at->second = absl::OkStatus();
    }
  }
  for (const auto& [choice, verdict] : verdicts) {
    if (!verdict.ok()) {
      return where.Error("no recipe with ", choice,
                         " is valid: ", verdict.message());
    }
  }
  if (groups.size() == 1) return absl::OkStatus();
  return where.Error("each value of ", campaign_.group_by(),
                     " is ranked apart, so a plan keeps to one");
}

v1::SubmitRequest Plan::RequestAt(const Point& point) const {
  v1::SubmitRequest request = base_;
  for (std::string& set : space_.Overrides(point)) {
    request.add_overrides(std::move(set));
  }
  return request;
}

absl::StatusOr<v1::Recipe> Plan::RecipeAt(const Point& point) const {
  Attachments attachments;
  return RecipeIn(RequestAt(point), campaign_, attachments);
}

void Plan::See(const v1::Pr& pr) {
  by_hash_[pr.hash()] = pr;
  hashes_[pr.number()] = pr.hash();
  if (pr.proposal().plan() != name_) return;
  if (!points_.contains(pr.number())) {
    // Anyone can claim to be of this plan.
    const auto point = space_.PointOf(Sorted(pr.proposal().values()));
    if (!point ||
        RecipeHash(RecipeAt(*point).value_or(v1::Recipe())) != pr.hash()) {
      return;
    }
    points_[pr.number()] = *point;
  }
  own_[pr.number()] = pr;
}

// Only the two topologies that every PR meets count, so that none is judged on
// easier ones.
Plan::Evidence Plan::Gather() const {
  Evidence evidence;
  std::vector<int> failed;
  for (const auto& [number, point] : points_) {
    const v1::Pr& pr = by_hash_.at(hashes_.at(number));
    std::vector<double> scores;
    bool faulted = false;
    bool waiting = false;
    for (const v1::Run& run : pr.runs()) {
      if (run.origin() != v1::ORIGIN_UNSPECIFIED) continue;
      if (const auto score = CountedScore(campaign_.task(), run.outcome())) {
        scores.push_back(*score);
      }
      faulted = faulted || IsRecipeFault(run.outcome().failure());
      waiting = waiting || IsActive(run);
    }
    if (waiting) evidence.pending.push_back(point);
    if (waiting || (scores.empty() && !faulted)) continue;
    if (scores.empty()) failed.push_back(evidence.trials.size());
    evidence.prs.push_back(number);
    evidence.trials.push_back(
        {point, scores.empty() ? INFINITY : sign() * MeanOf(scores).value,
         std::max<int>(scores.size(), 1)});
  }
  // Where a task has no failure score, a failure counts as the worst result.
  for (const int i : failed) {
    const double worst =
        std::ranges::min(evidence.trials, {}, &Trial::merit).merit;
    evidence.trials[i].merit = std::isfinite(worst) ? worst : 0;
  }
  return evidence;
}

std::optional<v1::SubmitRequest> Plan::Propose() {
  const Evidence evidence = Gather();
  Random random(0, own_.size(), points_.size());
  const auto is_new = [&](const Point& point) {
    const absl::StatusOr<v1::Recipe> recipe = RecipeAt(point);
    if (!recipe.ok()) return false;
    const auto known = by_hash_.find(RecipeHash(*recipe));
    if (known == by_hash_.end()) return true;
    points_.try_emplace(known->second.number(),
                        point);  // Its scores come free.
    return false;
  };
  const auto choice =
      ChooseNext(space_, evidence.trials, evidence.pending, random, is_new);
  if (!choice) return std::nullopt;
  v1::SubmitRequest request = RequestAt(choice->point);
  const Values values = space_.ValuesOf(choice->point);
  request.add_overrides(
      "title=" + Shorten(absl::StrCat(title_, ": ", Listed(values)), 120));
  v1::Proposal& proposal = *request.mutable_proposal();
  proposal.set_plan(name_);
  proposal.mutable_values()->insert(values.begin(), values.end());
  if (!choice->belief) {
    proposal.set_reason("a first look, far from the other tries");
    return request;
  }
  request.set_parent(evidence.prs[choice->near]);
  proposal.set_reason(absl::StrFormat(
      "the most promising after %s: expected %.3f ±%.3f, where the nearest, PR "
      "%d, scored %.3f",
      Count(evidence.trials.size(), "result"), sign() * choice->belief->mean,
      2 * choice->belief->deviation, request.parent(),
      sign() * evidence.trials[choice->near].merit));
  return request;
}

std::optional<std::pair<int, double>> Plan::Best() const {
  const Evidence evidence = Gather();
  if (evidence.trials.empty()) return std::nullopt;
  const Choice best = ChooseBest(space_, evidence.trials);
  return std::pair(evidence.prs[best.near], sign() * best.belief->mean);
}

}  // namespace temper
