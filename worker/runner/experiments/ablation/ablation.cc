// An ablation of three architecture changes: do their gains add up?
// docs/studies.md describes it.
#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ATen/core/grad_mode.h"
#include "ATen/ops/cat.h"
#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/spec/task_options.h"
#include "worker/runner/experiments/ablation/corpus.h"
#include "worker/runner/experiments/ablation/network.h"
#include "worker/runner/model/diverged.h"
#include "worker/runner/model/named_tensors.h"
#include "worker/runner/model/streams.h"
#include "worker/runner/ops/stopwatch.h"
#include "worker/runner/ops/tensors.h"
#include "worker/runner/ranks/collective.h"
#include "worker/runner/task/task.h"
#include "worker/runner/train/objective.h"

namespace temper::experiments::ablation {
namespace {

using at::Tensor;
using Windows =
    std::vector<std::string>;  // Each has one byte more than the context.

constexpr int64_t kTokensAtOnce = 1024;  // Outside training.
constexpr int64_t kCalibrationTokens = 16'384;
constexpr int kTimedPasses = 20;
constexpr int kLossUnits = 32;

Architecture ArchitectureOf(const task::TaskContext& context) {
  const auto size = [&](const char* option) {
    return context.campaign.options().at(option).integer();
  };
  const auto on = [&](const char* option) {
    return context.RecipeOption(option).choice() == "on";
  };
  return {size("heads"), size("head_width"), size("layers"), size("context"),
          on("routing"), on("latent"),       on("memory")};
}

struct Prediction {
  Tensor losses;  // [windows, context]
  Tensor right;
};

Prediction Predict(Network& network, const Windows& windows, Routing routing) {
  std::vector<int64_t> flat;
  for (const std::string& window : windows) {
    std::ranges::transform(window, std::back_inserter(flat),
                           [](unsigned char byte) { return byte; });
  }
  const Tensor bytes = ops::ToTensor(flat, network.tensors().device())
                           .view({std::ssize(windows), -1});
  const Tensor next = bytes.slice(1, 1);
  const Tensor logits = network.Logits(bytes.slice(1, 0, -1), routing);
  return {
      logits.log_softmax(2).gather(2, next.unsqueeze(2)).squeeze(2).neg(),
      routing == Routing::kThreshold ? logits.argmax(2).eq(next) : Tensor()};
}

class AblationObjective final : public train::Objective {
 public:
  AblationObjective(const task::TaskContext& context, File text, int64_t bytes,
                    uint64_t seed)
      : context_(ArchitectureOf(context).context),
        size_(context.recipe.batch_size()),
        bytes_(bytes),
        seed_(seed),
        text_(std::move(text)),
        network_(ArchitectureOf(context),
                 model::NamedTensors(context.placement, seed)) {
    network_.Initialize();
    calibration_ = Draw(kCalibrationTokens / context_,
                        Random(seed, model::kCalibrationStream, 0));
  }

  std::vector<model::Parameter> Parameters() override {
    return network_.tensors().parameters();
  }

  std::vector<train::MicroBatch> Batch(int step, int ranks) override {
    return train::DivideBatch(
        Draw(size_, Random(seed_, model::kBatchStream, step)), ranks,
        [this](const Windows& some) {
          return Predict(network_, some, Routing::kTop).losses.mean(1).sum();
        });
  }

  const ops::Placement& placement() const override {
    return network_.tensors().placement();
  }
  int64_t BatchTokens() const override { return size_ * context_; }

  absl::Status Save(const Path& folder) const override {
    const at::NoGradGuard no_grad;
    Network calibrated = network_;
    Predict(calibrated, calibration_, Routing::kCalibrate);
    return calibrated.tensors().Save(folder);
  }

 private:
  Windows Draw(int64_t count, Random random) {
    Windows windows(count);
    for (std::string& window : windows) {
      ABSL_CHECK_OK(text_.Seek(
          static_cast<int64_t>(random.Uniform() * (bytes_ - context_))));
      window = text_.Read(context_ + 1).value();
    }
    return windows;
  }

  int64_t context_;
  int64_t size_;
  int64_t bytes_;
  uint64_t seed_;
  File text_;
  Network network_;
  Windows calibration_;
};

// Throughput of a forward and backward pass. Takes the fastest pass, since
// other load on the machine can only slow one down.
double TokensPerSecond(Network& network, const Windows& windows) {
  absl::Duration best = absl::InfiniteDuration();
  for (int i = 0; i < kTimedPasses; ++i) {
    const ops::Stopwatch pass;
    Predict(network, windows, Routing::kTop).losses.sum().backward();
    network.tensors()["bytes"].grad().sum().item();  // Waits for a GPU.
    best = std::min(best, pass.Elapsed());
  }
  return std::round(windows.size() * (windows[0].size() - 1) /
                    absl::ToDoubleSeconds(best));
}

class Ablation final : public task::Task {
 public:
  absl::StatusOr<task::Intake> TakeData(
      const task::TaskContext& context) const override {
    task::Intake intake{context.campaign};
    ASSIGN_OR_RETURN(const spec::OptionValues stored, TakeCorpus(context));
    for (const auto& [name, value] : stored) {
      (*intake.campaign.mutable_options())[name] = value;
    }
    return intake;
  }

  absl::Status Prepare(const task::TaskContext& context,
                       const task::Problem& problem) const override {
    return PrepareCorpus(context, problem);
  }

  absl::StatusOr<std::unique_ptr<train::Objective>> MakeObjective(
      const task::TaskContext& context, uint64_t training_seed) const override {
    ASSIGN_OR_RETURN(const Path path, TrainingText(context));
    ASSIGN_OR_RETURN(File text, File::Open(path, O_RDONLY));
    return std::make_unique<AblationObjective>(context, std::move(text),
                                               std::filesystem::file_size(path),
                                               training_seed);
  }

  absl::StatusOr<v1::Result> Score(
      const task::Scoring& scoring) const override {
    const auto& [context, problem, weights, base, ranks] = scoring;
    const Architecture architecture = ArchitectureOf(context);
    ASSIGN_OR_RETURN(model::NamedTensors tensors,
                     model::NamedTensors::Load(weights, context.placement));
    Network network(architecture, std::move(tensors));
    ASSIGN_OR_RETURN(const std::string text, ScoringText(context, problem));
    std::vector<Windows> batches(1);
    for (size_t at = 0; at + architecture.context < text.size();
         at += architecture.context) {
      if (std::ssize(batches.back()) * architecture.context >= kTokensAtOnce) {
        batches.emplace_back();
      }
      batches.back().push_back(text.substr(at, architecture.context + 1));
    }
    v1::Result result;
    auto& metrics = *result.mutable_outcome()->mutable_metrics();
    metrics["tokens_per_second"] = TokensPerSecond(network, batches[0]);

    const at::NoGradGuard no_grad;
    std::vector<Tensor> by_window;
    double right = 0;
    for (const Windows& windows : batches) {
      const Prediction prediction =
          Predict(network, windows, Routing::kThreshold);
      by_window.push_back(prediction.losses.to(at::kDouble).mean(1));
      right += prediction.right.sum().item<double>();
      context.progress({"loss", std::ssize(by_window), std::ssize(batches)});
    }
    const Tensor losses = at::cat(by_window);
    const auto loss = losses.mean().item<double>();
    if (!std::isfinite(std::exp(loss))) {
      return model::DivergedError(
          "the perplexity is not finite; try a lower lr");
    }
    // Neighbouring windows are correlated, so comparisons use the means of long
    // stretches.
    for (const Tensor& stretch :
         losses.tensor_split(std::min<int64_t>(kLossUnits, losses.size(0)))) {
      (*result.mutable_detail()->mutable_items())["loss_by_unit"].add_values(
          stretch.mean().item<double>());
    }
    metrics["perplexity"] = std::exp(loss);
    metrics["accuracy"] = right / (losses.size(0) * architecture.context);
    // The routers' thresholds do not count.
    metrics["parameters"] =
        network.tensors().numbers() -
        (architecture.routing ? architecture.layers / 2 : 0);
    metrics["routed_share"] = network.routed_share();
    metrics["flops_per_token"] =
        std::round(architecture.FlopsPerToken(network.routed_share()));
    result.mutable_outcome()->set_score(loss);
    return result;
  }
};

const task::RegisterTask<Ablation> kAblation("ablation");

}  // namespace

}  // namespace temper::experiments::ablation
