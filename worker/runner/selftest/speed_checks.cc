// A step's time and memory on a model of Qwen2.5-14B's shape, compared with the
// memory estimate and with Transformers. The weights are drawn on the device,
// since writing them would take 30 GB of disk.
#include <algorithm>

#include "ATen/ops/empty.h"
#include "absl/strings/str_format.h"
#include "common/base/home.h"
#include "common/base/resources.h"
#include "common/base/status.h"
#include "common/base/tool.h"
#include "common/run/machine.h"
#include "common/spec/campaign_file.h"
#include "common/spec/estimate.h"
#include "worker/runner/ops/device/gpu.h"
#include "worker/runner/ops/ranks/collective.h"
#include "worker/runner/ops/stopwatch.h"
#include "worker/runner/run_command.h"
#include "worker/runner/selftest/check.h"
#include "worker/runner/selftest/synthetic.h"
#include "worker/runner/train/language_objective.h"
#include "worker/runner/train/loop.h"

namespace temper::selftest {
namespace {

constexpr int kTimedSteps = 8;
constexpr int kUntimedSteps = 3;  // Warm-up: allocation and kernel loading.

// What is timed. Both sides get the same.
struct Workload {
  model::DecoderConfig config;
  v1::Recipe recipe;
  RowSizes rows;
  spec::Layout layout;
  int64_t estimate_bytes = 0;
  std::string description;
};

// Nothing if it does not fit this machine.
absl::StatusOr<std::optional<Workload>> PlanWorkload(
    const CheckContext& context, bool lora) {
  Workload work{SyntheticConfig(
      context.shape == "14b"
          ? "vocabulary: 152064 width: 5120 mlp_width: 13824 layers: 48 heads: "
            "40 key_value_heads: 8 head_width: 128 qkv_bias: true"
          : "vocabulary: 2048 width: 128 mlp_width: 384 layers: 4 heads: 4 "
            "key_value_heads: 2 head_width: 32 qkv_bias: true")};
  v1::Campaign campaign = spec::DefaultCampaign();
  *campaign.mutable_model()->mutable_shape() = work.config.shape;
  campaign.set_gpus(context.device.is_cpu() ? 0 : 1);
  campaign.set_compute("bf16");
  // The estimate takes a campaign with a data file to have long rows.
  if (lora) (*campaign.mutable_options())["train"].mutable_data();
  work.rows = lora ? RowSizes{0, 2048, 2048} : RowSizes{24, 22, 30, 3};
  v1::Machine machine = ops::ListGpus();
  machine.set_memory_bytes(run::MainMemoryBytes());

  // Train a quarter of the layers: that is one GPU's share of the winning
  // recipe's optimizer state on four GPUs.
  for (int layers = work.config.shape.layers() / 4; layers > 0; --layers) {
    const std::string keys = lora ? "lora: {rank: 32}, batch_size: 1"
                                  : absl::StrCat(
                                        "modules: [mlp, norms], l2_sp: 1e-2, "
                                        "batch_size: 16, layers: 0-",
                                        layers - 1);
    ASSIGN_OR_RETURN(work.recipe,
                     SyntheticRecipe(absl::StrCat(
                         "{lr: 1e-5, steps: ", kUntimedSteps + kTimedSteps,
                         ", ", keys, "}")));
    const std::optional<spec::Layout> layout =
        spec::FitRun(campaign, work.recipe, machine);
    if (!layout) continue;
    work.layout = *layout;
    work.estimate_bytes =
        spec::EstimateRun(campaign, work.recipe, *layout).memory_bytes;
    work.description = absl::StrCat(
        lora ? "rank 32, one row of 2,048 tokens"
             : absl::StrCat("16 short rows, layers 0-", layers - 1),
        layout->recompute ? ", recomputing" : "");
    return work;
  }
  return std::nullopt;
}

std::vector<text::Sequence> RowsOfWorkload(const Workload& work) {
  return SyntheticRows(work.recipe.batch_size(), work.rows,
                       work.config.shape.vocabulary());
}

Finding TimingOf(std::vector<double> seconds, int64_t peak_bytes,
                 std::string_view more) {
  seconds.erase(seconds.begin(), seconds.begin() + kUntimedSteps);
  std::ranges::sort(seconds);
  const double median = seconds[seconds.size() / 2];
  return {.note = absl::StrFormat("%.0f ms a step, %s at the peak; %s",
                                  1e3 * median, spec::FormatBytes(peak_bytes),
                                  more),
          .figures = {{"step_seconds", median}, {"peak_bytes", peak_bytes}}};
}

absl::StatusOr<Finding> TimeTemper(const CheckContext& context,
                                   const Workload& work) {
  ops::Placement placement = context.Tested(at::kBFloat16);
  placement.recompute = work.layout.recompute;
  model::Weights weights = model::Weights::From(
      work.config, placement, [&](const spec::WeightInfo& info) {
        const at::Tensor value = at::empty(
            info.shape, at::dtype(placement.type).device(placement.device));
        return info.module == "norms" ? value.fill_(1) : value.normal_(0, 0.02);
      });
  // Every step has the same rows, each once.
  const auto row_at = [rows = RowsOfWorkload(work)](int64_t place) {
    return std::vector{rows[place % rows.size()]};
  };
  train::LanguageObjective objective(std::move(weights), {}, {{{.at = row_at}}},
                                     work.recipe, /*seed=*/1);
  std::vector<double> seconds;
  ops::Stopwatch step;
  const auto note_time = [&](int done) {
    if (done > 0) seconds.push_back(step.Seconds());
    step.Restart();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(train::Train(objective, work.recipe, *ops::SingleRank(),
                               {.after_step = note_time})
                      .status());
  Finding finding =
      TimingOf(seconds, runner::PeakBytes(context.device),
               absl::StrCat("estimate ", spec::FormatBytes(work.estimate_bytes),
                            "; ", work.description));
  finding.figures["estimate_bytes"] = work.estimate_bytes;
  return finding;
}

absl::StatusOr<Finding> TimeTransformers(const CheckContext& context,
                                         const Workload& work) {
  const std::string python =
      Env("TEMPER_PYTHON").empty() ? "python3" : Env("TEMPER_PYTHON");
  if (!FindTool(python).ok()) {
    return Finding{.note = "there is no " + python, .skipped = true};
  }
  const v1::DecoderShape& shape = work.config.shape;
  Json order = {{"config",
                 {{"vocab_size", shape.vocabulary()},
                  {"hidden_size", shape.width()},
                  {"intermediate_size", shape.mlp_width()},
                  {"num_hidden_layers", shape.layers()},
                  {"num_attention_heads", shape.heads()},
                  {"num_key_value_heads", shape.key_value_heads()}}},
                {"device", context.device.str()},
                {"steps", work.recipe.steps()},
                {"lora_rank", work.recipe.lora().rank()},
                {"layers", work.recipe.layers_size()},
                {"l2_sp", work.recipe.l2_sp()},
                {"recompute", work.layout.recompute}};
  for (const text::Sequence& row : RowsOfWorkload(work)) {
    order["rows"].push_back({row.tokens, row.first_target});
  }
  RETURN_IF_ERROR(WriteFile(context.folder / "order.json", DumpJson(order),
                            {.sync = false}));
  ASSIGN_OR_RETURN(
      const std::string output,
      RunTool({{python, "-c",
                std::string(
                    ResourceAt("worker/runner/selftest/transformers_peer.py")),
                context.folder / "order.json"},
               {{"HF_HUB_OFFLINE", "1"}},
               absl::Minutes(20)}));
  ASSIGN_OR_RETURN(const Json answer,
                   ParseJsonObject(LastLine(output), "the peer's answer"));
  if (answer.contains("skipped")) {
    return Finding{.note = answer["skipped"], .skipped = true};
  }
  return TimingOf(answer["seconds"], answer["peak_bytes"],
                  answer["versions"].get<std::string>());
}

}  // namespace

std::vector<Check> SpeedChecks() {
  std::vector<Check> checks;
  for (const bool peer : {false, true}) {
    for (const bool lora : {false, true}) {
      const auto run = [=](const CheckContext& context) -> Findings {
        const auto skip = [](const char* why) {
          return std::vector<Finding>{{.note = why, .skipped = true}};
        };
        if (context.shape.empty()) return skip("timing needs a GPU");
        ASSIGN_OR_RETURN(const std::optional<Workload> work,
                         PlanWorkload(context, lora));
        if (!work) return skip("by the estimate, this model does not fit here");
        ASSIGN_OR_RETURN(Finding finding, peer
                                              ? TimeTransformers(context, *work)
                                              : TimeTemper(context, *work));
        return std::vector{std::move(finding)};
      };
      checks.push_back({absl::StrCat("speed/", lora ? "lora" : "winner",
                                     peer ? "-transformers" : ""),
                        run, /*exclusive=*/true});
    }
  }
  return checks;
}

}  // namespace temper::selftest
