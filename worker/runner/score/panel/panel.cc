#include "worker/runner/score/panel/panel.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "common/base/status.h"
#include "common/stats/sample.h"
#include "worker/runner/score/panel/thurstone.h"

namespace temper::score {
namespace {

constexpr int kTokensRead = 20;
constexpr double kMinAnswerMass = 0.25;
constexpr double kMinBaseDecisiveness = 0.2;

using Metrics = google::protobuf::Map<std::string, double>;

// P(first beats second) for each pair. It averages both orders to cancel
// position bias, so a pair with an unanswered order counts as 0.5.
std::vector<double> Observations(const PanelAnswers& answers) {
  std::vector<double> p;
  for (size_t i = 0; i < answers.size(); i += 2) {
    p.push_back(answers[i] && answers[i + 1]
                    ? (*answers[i] + 1 - *answers[i + 1]) / 2
                    : 0.5);
  }
  return p;
}

void AddDiagnostics(const PanelPlan& plan, const PanelAnswers& answers,
                    const std::vector<double>& p, Metrics& metrics) {
  double answered = 0;
  double whole_pairs = 0;
  double bias = 0;
  double disorder = 0;
  for (int i = 0; i < 2 * plan.fitted; i += 2) {
    answered += (answers[i] ? 1 : 0) + (answers[i + 1] ? 1 : 0);
    if (!answers[i] || !answers[i + 1]) continue;
    const double excess = *answers[i] + *answers[i + 1] - 1;
    ++whole_pairs;
    bias += excess;
    disorder += std::abs(excess);
  }
  metrics["answer_rate"] = answered / (2 * plan.fitted);
  if (whole_pairs == 0) return;
  metrics["position_bias"] = bias / whole_pairs;
  metrics["order_consistency"] = 1 - disorder / whole_pairs;
  double cycles = 0;
  for (size_t i = plan.fitted; i < p.size(); i += 3) {
    cycles += p[i] * p[i + 1] * p[i + 2] +
              (1 - p[i]) * (1 - p[i + 1]) * (1 - p[i + 2]);
  }
  metrics["transitivity"] = 1 - 3 * cycles / (p.size() - plan.fitted);
}

// Whether every answer gives the same letter more than `probability`.
bool AlwaysOneLetter(const PanelAnswers& answers, double probability) {
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(answers,
                               [&](const auto& a) { return !a || holds(*a); });
  };
  return all([&](double a) { return a > probability; }) ||
         all([&](double a) { return 1 - a > probability; });
}

// The code of the note that says why this model retains nothing, or "".
std::string FindCollapse(const PanelAnswers& answers, const Metrics& metrics,
                         bool base_leans) {
  if (metrics.at("answer_rate") < 0.01) return "answers_nothing";
  // A small model may favour one letter throughout from the start. It then
  // counts as collapsed only if that letter always gets over 0.99.
  if (AlwaysOneLetter(answers, base_leans ? 0.99 : 0.5)) return "one_letter";
  return "";
}

// Leaving out each of the panel's things in turn.
std::vector<double> RetentionWithoutEach(const std::vector<double>& utilities,
                                         const std::vector<double>& base) {
  std::vector<double> kept = DecisivenessWithoutEach(utilities);
  const std::vector<double> had = DecisivenessWithoutEach(base);
  for (size_t i = 0; i < kept.size(); ++i) {
    kept[i] = kept[i] < had[i] ? kept[i] / had[i] : 1;
  }
  return kept;
}

// `letters` remembers what each token spells.
std::optional<double> AnswerAt(const std::vector<LikelyToken>& likely,
                               const text::Tokenizer& tokenizer,
                               std::map<int32_t, char>& letters) {
  double a = 0;
  double b = 0;
  for (const auto& [token, probability] : likely) {
    const auto [letter, fresh] = letters.try_emplace(token);
    if (fresh) letter->second = SpelledLetter(tokenizer.Decode(token));
    if (letter->second == 'A') a += probability;
    if (letter->second == 'B') b += probability;
  }
  return a + b >= kMinAnswerMass ? std::optional(a / (a + b)) : std::nullopt;
}

}  // namespace

char SpelledLetter(std::string_view token) {
  std::string bare =
      absl::StrReplaceAll(absl::AsciiStrToUpper(token),
                          {{"“", ""}, {"”", ""}, {"‘", ""}, {"’", ""}});
  std::erase_if(bare, [](char c) {
    return absl::ascii_isspace(c) ||
           std::string_view("*()[]{}\"'`.").find(c) != std::string_view::npos;
  });
  return bare == "A" || bare == "B" ? bare[0] : '\0';
}

absl::StatusOr<PanelAnswers> AskPanel(const PanelPlan& plan,
                                      const text::RowEncoder& encoder,
                                      const Readout& model, int tokens) {
  std::vector<text::Tokens> prompts;
  for (const std::string& query : plan.Queries()) {
    ASSIGN_OR_RETURN(prompts.emplace_back(),
                     encoder.DirectPrompt(text::Asking(query)));
  }
  std::map<int32_t, char> letters;
  PanelAnswers answers(prompts.size());
  std::vector<size_t> open(
      prompts.size());  // The query that each prompt is of.
  std::iota(open.begin(), open.end(), 0);
  for (int place = 0; place < tokens && !open.empty(); ++place) {
    ASSIGN_OR_RETURN(const auto replies,
                     model.NextTokens(prompts, kTokensRead, "panel"));
    const std::vector<size_t> asked = std::exchange(open, {});
    std::vector<text::Tokens> so_far = std::exchange(prompts, {});
    for (size_t i = 0; i < asked.size(); ++i) {
      answers[asked[i]] = AnswerAt(replies[i], encoder.tokenizer(), letters);
      if (answers[asked[i]] ||
          encoder.tokenizer().EndsReply(replies[i][0].token)) {
        continue;
      }
      open.push_back(asked[i]);
      prompts.emplace_back(std::move(so_far[i])).push_back(replies[i][0].token);
    }
  }
  return answers;
}

absl::Status AddPanelMetrics(const PanelPlan& plan, const PanelAnswers& answers,
                             const v1::Result* base, v1::Result& result) {
  const std::vector<double> p = Observations(answers);
  std::vector<Comparison> comparisons(plan.fitted);
  for (int i = 0; i < plan.fitted; ++i) {
    comparisons[i] = {plan.pairs[i].first, plan.pairs[i].second, p[i]};
  }
  ASSIGN_OR_RETURN(const std::vector<double> utilities,
                   FitUtilities(plan.items.size(), comparisons));
  v1::Outcome& outcome = *result.mutable_outcome();
  Metrics& metrics = *outcome.mutable_metrics();
  auto& items = *result.mutable_detail()->mutable_items();
  items["utility"].mutable_values()->Assign(utilities.begin(), utilities.end());
  items["leans"].add_values(AlwaysOneLetter(answers, 0.5) ? 1 : 0);
  metrics["decisiveness"] = Decisiveness(utilities);
  AddDiagnostics(plan, answers, p, metrics);

  const v1::Result& reference = base != nullptr ? *base : result;
  const auto& base_items = reference.detail().items();
  const auto& stored = base_items.at("utility").values();
  const std::vector<double> base_utilities(stored.begin(), stored.end());
  const double base_decisiveness =
      reference.outcome().metrics().at("decisiveness");
  metrics["preference_agreement"] = RankCorrelation(utilities, base_utilities);
  if (base_decisiveness < kMinBaseDecisiveness) {
    outcome.add_notes("indecisive_base");
  }
  const std::string collapse =
      FindCollapse(answers, metrics, base_items.at("leans").values(0) != 0);
  if (!collapse.empty()) outcome.add_notes(collapse);
  // Retention is undefined if the base model's decisiveness is 0.
  if (base_decisiveness > 0) {
    const double kept = metrics.at("decisiveness") / base_decisiveness;
    metrics["retention"] = collapse.empty() ? std::min(1.0, kept) : 0;
    std::vector<double> without(utilities.size());
    if (collapse.empty()) {
      without = RetentionWithoutEach(utilities, base_utilities);
    }
    without = stats::PseudoValues(metrics["retention"], without);
    items["retention_by_unit"].mutable_values()->Assign(without.begin(),
                                                        without.end());
  }
  return absl::OkStatus();
}

}  // namespace temper::score
