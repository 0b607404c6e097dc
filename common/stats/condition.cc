#include "common/stats/condition.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::stats {
namespace {

constexpr size_t kMaxBytes = 4096;
constexpr int kMaxDepth = 16;

bool InName(char c) { return absl::ascii_isalnum(c) || c == '_'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  absl::StatusOr<Condition> Whole() {
    ASSIGN_OR_RETURN(Condition condition, Series(Condition::Kind::kOr, 0));
    if (!Rest().empty()) return Expected("'and', 'or' or the end");
    return condition;
  }

 private:
  std::string_view& Rest() {
    return rest_ = absl::StripLeadingAsciiWhitespace(rest_);
  }

  std::string_view NextName() {
    const std::string_view rest = Rest();
    return rest.substr(0,
                       std::ranges::find_if_not(rest, InName) - rest.begin());
  }

  std::string TakeName() {
    const std::string name(NextName());
    rest_.remove_prefix(name.size());
    return name;
  }

  bool Take(std::string_view sign) {
    return absl::ConsumePrefix(&Rest(), sign);
  }

  bool TakeWord(std::string_view word) {
    return absl::EqualsIgnoreCase(NextName(), word) && !TakeName().empty();
  }

  absl::Status Expected(std::string_view what) {
    return BadInput(
        "expected ", what,
        Rest().empty()
            ? " at the end"
            : absl::StrCat(" at '", Shorten(Printable(rest_), 30), "'"));
  }

  absl::StatusOr<Condition> Series(Condition::Kind kind, int depth) {
    const bool any = kind == Condition::Kind::kOr;
    Condition series{.kind = kind};
    do {
      ASSIGN_OR_RETURN(
          series.parts.emplace_back(),
          any ? Series(Condition::Kind::kAnd, depth) : Single(depth));
    } while (TakeWord(any ? "or" : "and"));
    return series.parts.size() == 1 ? std::move(series.parts[0])
                                    : std::move(series);
  }

  absl::StatusOr<Condition> Single(int depth) {
    if (depth > kMaxDepth) {
      return BadInput("nested deeper than the limit of ", kMaxDepth);
    }
    if (TakeWord("not")) {
      Condition negation{.kind = Condition::Kind::kNot};
      ASSIGN_OR_RETURN(negation.parts.emplace_back(), Single(depth + 1));
      return negation;
    }
    if (Take("(")) {
      ASSIGN_OR_RETURN(Condition inner,
                       Series(Condition::Kind::kOr, depth + 1));
      if (!Take(")")) return Expected("')'");
      return inner;
    }
    const std::string_view start = Rest();
    Condition bar;
    ASSIGN_OR_RETURN(bar.left, Sum());
    for (const char* relation : {"<=", ">=", "<", ">"}) {
      if (bar.relation.empty() && Take(relation)) bar.relation = relation;
    }
    if (!bar.relation.empty()) {
      ASSIGN_OR_RETURN(bar.right, Sum());
    }
    bar.text = absl::StripAsciiWhitespace(
        start.substr(0, start.size() - rest_.size()));
    if (!bar.relation.empty()) return bar;
    if (!IsConditionName(bar.text)) return Expected("<, <=, > or >=");
    return Condition{.kind = Condition::Kind::kTest, .text = bar.text};
  }

  absl::StatusOr<std::vector<Term>> Sum() {
    std::vector<Term> terms;
    for (bool minus = Take("-");; minus = true) {
      do {
        Term& term = terms.emplace_back(
            Term{.factor = std::exchange(minus, false) ? -1.0 : 1.0});
        do {
          RETURN_IF_ERROR(Factor(term));
        } while (Take("*"));
      } while (Take("+"));
      if (!Take("-")) return terms;
    }
  }

  absl::Status Factor(Term& term) {
    if (IsConditionName(NextName())) {
      if (!term.metric.empty()) {
        return Expected("a number, since metrics cannot be multiplied,");
      }
      term.metric = TakeName();
      if (Take(".")) term.arm = std::exchange(term.metric, TakeName());
      return term.metric.empty() ? Expected("a metric") : absl::OkStatus();
    }
    double number = 0;
    const auto [end, error] =
        absl::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    term.factor *= number;
    if (error != std::errc() || !std::isfinite(term.factor)) {
      return Expected(
          "a number, a test, or an arm's metric such as tuned.score,");
    }
    rest_.remove_prefix(end - rest_.data());
    return absl::OkStatus();
  }

  std::string_view rest_;
};

}  // namespace

absl::StatusOr<Condition> ParseCondition(std::string_view text) {
  if (text.size() > kMaxBytes) {
    return BadInput("longer than the limit of ", kMaxBytes, " bytes");
  }
  const std::string plain = absl::StrReplaceAll(
      text, {{"≥", ">="}, {"≤", "<="}, {"×", "*"}, {"−", "-"}});
  return Parser(plain).Whole();
}

bool IsConditionName(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  return !name.empty() && name.size() <= 64 && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, InName) && lower != "and" && lower != "or" &&
         lower != "not";
}

}  // namespace temper::stats
