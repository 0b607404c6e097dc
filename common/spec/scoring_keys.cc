#include "common/spec/scoring_keys.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/civil_time.h"
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/formats/fields.h"
#include "common/formats/text_reader.h"
#include "common/spec/attachments.h"
#include "common/spec/damage.h"
#include "common/spec/floors.h"
#include "common/spec/llama_tensors.h"
#include "common/spec/sandbox_keys.h"
#include "common/spec/task_options.h"
#include "common/spec/trainer.h"

namespace temper::spec {
namespace {

constexpr int kMaxOwnMetrics = 64;
// The files are part of every job.
constexpr size_t kMaxEvaluatorBytes = 1 << 20;

absl::Status CheckDate(const std::string& date) {
  absl::CivilDay day;
  if (date.empty() || (absl::ParseCivilTime(date, &day) &&
                       absl::FormatCivilTime(day) == date)) {
    return absl::OkStatus();
  }
  return BadInput("found '", Shorten(Printable(date), 40),
                  "'; expected a day such as 2030-01-31");
}

absl::Status ReadTemplate(const formats::Node& node, const Path& folder,
                          v1::ChatSettings& chat) {
  ASSIGN_OR_RETURN(const std::string name, formats::ReadText(node, 4096));
  ASSIGN_OR_RETURN(const v1::InputFile file,
                   ReadInputFile(ResolvePath(folder, name)));
  ASSIGN_OR_RETURN(*chat.mutable_own_template(),
                   formats::DecodeText(file.content()));
  return chat.own_template().empty() ? BadInput(name, " is empty")
                                     : absl::OkStatus();
}

absl::Status CheckMetricName(const std::string& name) {
  if (!name.empty() && name.size() <= 64 && name != "score" &&
      absl::ascii_islower(name[0]) && std::ranges::all_of(name, [](char c) {
        return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_';
      })) {
    return absl::OkStatus();
  }
  return BadInput("'", Shorten(Printable(name), 40),
                  "' cannot name a metric; use up to 64 lower-case letters, "
                  "digits and underscores, and not the word score");
}

bool MayBeFactor(const v1::TaskSpec& task, const std::string& name) {
  return std::ranges::any_of(task.campaign_options(), [&](const auto& option) {
    return option.name() == task.factors_option() &&
           std::ranges::count(option.choices(), name) > 0;
  });
}

absl::Status CompleteEvaluator(v1::Campaign& campaign) {
  v1::Evaluator& evaluator = *campaign.mutable_evaluator();
  v1::TaskSpec& task = *campaign.mutable_task();
  if (task.name() != "questions") {
    return BadInput("only the task questions takes one");
  }
  size_t bytes = 0;
  for (const v1::InputFile& file : evaluator.files()) {
    if (!StaysInside(file.name())) return BadInput("a file lies outside it");
    bytes += file.content().size();
  }
  if (bytes > kMaxEvaluatorBytes) {
    return BadInput("its files have over ", kMaxEvaluatorBytes >> 20,
                    " MiB; put large ones in its runtime");
  }
  if (evaluator.command().empty() || evaluator.metrics().empty() ||
      evaluator.metrics_size() > kMaxOwnMetrics) {
    return BadInput("it needs a command, and from 1 to ", kMaxOwnMetrics,
                    " metrics");
  }
  const v1::TaskSpec& built_in = CurrentSpec(task);
  for (const std::string& name : evaluator.metrics()) {
    RETURN_IF_ERROR(CheckMetricName(name));
    if (MayBeFactor(built_in, name) || name.starts_with(kPreservation) ||
        std::ranges::count(built_in.metrics(), name, &v1::MetricSpec::name) +
                std::ranges::count(campaign.metrics(), name,
                                   &v1::MetricSpec::name) >
            0) {
      return BadInput("the task has a metric '", name,
                      "' already; give this one another name");
    }
    DeclareMetric(name, name == evaluator.metrics(0), task);
    for (v1::OptionSpec& option : *task.mutable_campaign_options()) {
      if (option.name() == task.factors_option() && !MayBeFactor(task, name)) {
        option.add_choices(name);
      }
    }
  }
  return CompleteSandbox(campaign, *evaluator.mutable_sandbox());
}

// Where the score has a metric of the campaign's own in place of the task's
// main one, the board, the plot and paired comparisons follow it.
void FollowScore(v1::Campaign& campaign) {
  v1::TaskSpec& task = *campaign.mutable_task();
  const std::vector<std::string> factors = ScoreFactors(campaign);
  for (v1::MetricSpec& metric : *task.mutable_metrics()) {
    const std::string& name = metric.name();
    if (std::ranges::count(factors, name) == 0 || name == kPreservation ||
        std::ranges::count(CurrentSpec(task).metrics(), name,
                           &v1::MetricSpec::name) > 0) {
      continue;
    }
    metric.set_on_board(true);
    if (std::ranges::count(factors, task.plot_y()) > 0) continue;
    task.set_plot_y(name);
    task.set_paired_metric(name);
  }
}

// A campaign that uses nothing new keeps the oldest scorer, which every worker
// has. An older runner would ignore these settings, and give other numbers.
void ChooseScorerVersion(v1::Campaign& campaign) {
  const v1::TaskSpec& spec = CurrentSpec(campaign.task());
  if (spec.oldest_scorer_version() == 0) return;
  const bool uses_more =
      !IsLlamaVariant(campaign.model().shape()) ||
      campaign.chat().ByteSizeLong() > 0 || MeasuresDamage(campaign) ||
      campaign.has_evaluator() ||
      CampaignOption(campaign, "panel_tokens").integer() > 1 ||
      CampaignOption(campaign, "train").data().rows() > 0;
  campaign.mutable_task()->set_scorer_version(
      uses_more ? spec.scorer_version() : spec.oldest_scorer_version());
}

}  // namespace

absl::Status ReadChatSettings(const formats::Node& node, const Path& folder,
                              v1::Campaign& campaign) {
  if (!campaign.task().has_base_model()) {
    return node.Error(campaign.task().name(), " has no model to chat with");
  }
  v1::ChatSettings& chat = *campaign.mutable_chat();
  return formats::ReadFields(
      node, {{"date",
              [&](const formats::Node& n) {
                ASSIGN_OR_RETURN(*chat.mutable_date(),
                                 formats::ReadText(n, 40));
                return Annotate(CheckDate(chat.date()), n.where);
              }},
             {"template",
              [&](const formats::Node& n) {
                return Annotate(ReadTemplate(n, folder, chat), n.where);
              }},
             {"thinking", [&](const formats::Node& n) {
                return formats::Then(formats::ReadSwitch(n),
                                     [&](bool on) { chat.set_thinking(on); });
              }}});
}

absl::Status ReadEvaluator(const formats::Node& node, const Path& folder,
                           v1::Campaign& campaign) {
  v1::Evaluator& evaluator = *campaign.mutable_evaluator();
  std::vector<formats::Field> fields = ProgramFields(node);
  fields.push_back({"metrics", [&](const formats::Node& n) {
                      return formats::Then(
                          formats::ReadItems(n), [&](const auto& items) {
                            for (const formats::Node& item : items) {
                              evaluator.add_metrics(item.text);
                            }
                          });
                    }});
  fields.push_back({"needs_model", [&](const formats::Node& n) {
                      return formats::Then(
                          formats::ReadSwitch(n),
                          [&](bool on) { evaluator.set_replies_only(!on); });
                    }});
  RETURN_IF_ERROR(
      ReadSandboxKeys(node, folder, fields, *evaluator.mutable_sandbox()));
  RETURN_IF_ERROR(formats::RequireField(node, "command", "[python, grade.py]"));
  RETURN_IF_ERROR(formats::RequireField(node, "metrics", "[politeness]"));
  Attachments files;
  v1::Trainer program;
  RETURN_IF_ERROR(
      Annotate(GatherProgram(node, folder, ThisDisk(), files), node.where));
  RETURN_IF_ERROR(ReadProgram(node, &files, program));
  *evaluator.mutable_command() = program.command();
  for (const auto& [name, content] : files.by_name) {
    v1::InputFile& file = *evaluator.add_files();
    file.set_name(name);
    file.set_content(content);
  }
  return Annotate(CompleteEvaluator(campaign), node.where + ": evaluator");
}

absl::Status CompleteScoring(v1::Campaign& campaign) {
  RETURN_IF_ERROR(Annotate(CheckDate(campaign.chat().date()), "chat.date"));
  if (campaign.metrics_size() > kMaxOwnMetrics) {
    return BadInput("a campaign adds at most ", kMaxOwnMetrics, " metrics");
  }
  for (const v1::MetricSpec& metric : campaign.metrics()) {
    RETURN_IF_ERROR(CheckMetricName(metric.name()));
    DeclareMetric(metric.name(), metric.on_board(), *campaign.mutable_task());
  }
  if (campaign.has_evaluator()) {
    RETURN_IF_ERROR(Annotate(CompleteEvaluator(campaign), "evaluator"));
  }
  DeclareDamage(campaign);
  FollowScore(campaign);
  ChooseScorerVersion(campaign);
  return Annotate(CheckFloors(campaign), "require");
}

void DeclareMetric(const std::string& name, bool on_board, v1::TaskSpec& task) {
  const auto known =
      std::ranges::find(*task.mutable_metrics(), name, &v1::MetricSpec::name);
  v1::MetricSpec& metric =
      known == task.mutable_metrics()->end() ? *task.add_metrics() : *known;
  metric.set_name(name);
  metric.set_on_board(on_board);
}

std::vector<std::string> ScoreFactors(const v1::Campaign& campaign) {
  const auto& names = CampaignOption(campaign, campaign.task().factors_option())
                          .names()
                          .names();
  return {names.begin(), names.end()};
}

}  // namespace temper::spec
