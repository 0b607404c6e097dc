// A runner whose only task is to find a line's slope. It proves that nothing
// outside a task needs tokens, a base model or a score that rises. It is also
// careless with its secrets, so that tests can look for them.
#include <csignal>
#include <cstdio>
#include <thread>

#include "ATen/ops/zeros.h"
#include "absl/strings/str_format.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "tests/support/testing.h"
#include "worker/runner/commands/runner.h"
#include "worker/runner/train/objective.h"

namespace temper {
namespace {

double Slope(const task::Problem& problem) {
  return 1 + Random(problem.topology_seed).Uniform();
}

std::string Marker(const task::Problem& problem) {
  return absl::StrCat(problem.secret ? "SECRET-MARKER-" : "public-marker-",
                      problem.topology_seed);
}

class LineObjective final : public train::Objective {
 public:
  LineObjective(Json points, uint64_t seed, LineFault fault,
                const task::TaskContext& context)
      : points_(std::move(points)),
        seed_(seed),
        fault_(fault),
        context_(context) {}

  std::vector<model::Parameter> Parameters() override {
    return {{"slope", {slope_}}};
  }

  const ops::Placement& placement() const override {
    return context_.placement;
  }

  std::vector<train::MicroBatch> Batch(int step, int ranks) override {
    TORCH_CHECK_WITH(OutOfMemoryError,
                     step < 4 || fault_ != LineFault::kNeedsTwoHalvings ||
                         context_.placement.halvings >= 2,
                     "out of memory");
    const Json& point = points_[Random(seed_, 0, step).Below(points_.size())];
    std::vector<train::MicroBatch> parts = {
        [this, x = point[0].get<double>(), y = point[1].get<double>()] {
          return slope_.mul(x).sub(y).square().sum();
        }};
    // The second part is the second rank's.
    if (step == 4 && ranks > 1) {
      parts.emplace_back([this] {
        Misbehave();
        return at::Tensor();
      });
    }
    return parts;
  }

  absl::Status Save(const Path& folder) const override {
    if (fault_ == LineFault::kSaveThrows) {
      throw std::runtime_error("the save threw");
    }
    if (fault_ == LineFault::kSlowSave) {
      Eventually([&] { return Exists(context_.folder / "go-on"); });
    }
    return WriteFile(folder / "line.json",
                     DumpJson({{"slope", slope_.item<double>()}}));
  }

 private:
  void Misbehave() const {
    if (fault_ == LineFault::kSecondRankStalls) {
      Eventually([] { return false; });
    }
    if (fault_ == LineFault::kSecondRankIsKilled) std::raise(SIGKILL);
    if (fault_ == LineFault::kSecondRankIsStopped) std::raise(SIGSTOP);
    if (fault_ == LineFault::kSecondRankThrowsOnAThread) {
      // As NCCL's watchdog does.
      std::thread([] {
        TORCH_CHECK(false, "NCCL error: the link went down");
      }).join();
    }
  }

  Json points_;
  uint64_t seed_;
  LineFault fault_;
  const task::TaskContext& context_;
  at::Tensor slope_ = at::zeros({1}).requires_grad_();
};

class LineTask final : public task::Task {
 public:
  absl::Status Check(const task::TaskContext& /*context*/) const override {
    return absl::OkStatus();
  }

  absl::StatusOr<Json> Describe(const task::TaskContext& /*context*/,
                                const task::Problem& problem) const override {
    return Json{{"slope", Slope(problem)}};
  }

  absl::Status Prepare(const task::TaskContext& context,
                       const task::Problem& problem) const override {
    absl::FPrintF(stderr, "%s\n", Marker(problem));
    if (problem.secret &&
        context.recipe.options().contains("crash_if_secret")) {
      return absl::InternalError(Marker(problem));
    }
    // A gated run waits while the gate file for its kind of split exists.
    const Path gate =
        HomeFolder() / (problem.secret ? "secret-gate" : "public-gate");
    if (context.recipe.options().contains("gated")) {
      context.progress({"gate", 0, 1, 0.123456});
      Eventually([&] { return !Exists(gate); });
    }
    Json rows = {{"marker", Marker(problem)}};
    for (const double x : {1, 2, 3}) {
      rows["points"].push_back({x, x * Slope(problem)});
    }
    return WriteFile(context.folder / "points.json", DumpJson(rows));
  }

  absl::StatusOr<std::unique_ptr<train::Objective>> MakeObjective(
      const task::TaskContext& context, uint64_t training_seed) const override {
    ASSIGN_OR_RETURN(const Json rows,
                     ReadJsonObject(context.folder / "points.json"));
    const auto& options = context.recipe.options();
    const auto fault = static_cast<LineFault>(
        options.contains("fault") ? options.at("fault").integer() : 0);
    return std::make_unique<LineObjective>(rows["points"], training_seed, fault,
                                           context);
  }

  absl::StatusOr<v1::Result> Score(
      const task::Scoring& scoring) const override {
    const auto& [context, problem, weights, base, ranks] = scoring;
    ASSIGN_OR_RETURN(const Json line, ReadJsonObject(weights / "line.json"));
    const double error = std::abs(line["slope"].get<double>() - Slope(problem));
    v1::Result result;
    v1::Outcome& outcome = *result.mutable_outcome();
    outcome.set_score(error);
    outcome.add_notes(Marker(problem));
    (*outcome.mutable_metrics())["slope_error"] = error;
    (*outcome.mutable_metrics())[Marker(problem)] = 1;
    return result;
  }
};

}  // namespace
}  // namespace temper

int main(int argc, char** argv) {
  return temper::commands::RunnerMain(
      argc, argv,
      {{temper::LineTaskSpec(), std::make_shared<temper::LineTask>()}});
}
