#include "client/study/design.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "common/base/limits.h"
#include "common/base/random.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/spec/recipe_identity.h"

namespace temper::client {
namespace {

using Factor = v1::Study::Factor;

// At the commas outside brackets, so that a level may be a list or a map.
std::vector<std::string> SplitLevels(std::string_view text) {
  std::vector<std::string> levels(1);
  int depth = 0;
  for (const char c : text) {
    depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
    if (c == ',' && depth == 0) {
      levels.emplace_back();
    } else {
      levels.back() += c;
    }
  }
  for (std::string& level : levels) absl::StripAsciiWhitespace(&level);
  return levels;
}

absl::StatusOr<Factor> ReadFactor(const std::string& written,
                                  const Design& design) {
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(Printable(written), absl::MaxSplits('=', 1));
  Factor factor;
  factor.set_key(absl::StripAsciiWhitespace(parts.first));
  std::vector<std::string> levels = absl::StrSplit(parts.second, "..");
  double low = 0;
  double high = 0;
  if (levels.size() == 2 && absl::SimpleAtod(levels[0], &low) &&
      absl::SimpleAtod(levels[1], &high)) {
    if (design.random == 0) {
      return BadInput(
          "a range needs --random N; or list the values with commas");
    }
    if (low >= high || !std::isfinite(high - low)) {
      return BadInput("a range goes from its lower end to its higher");
    }
    factor.set_range(true);
    factor.set_logarithmic(low > 0 && high >= 10 * low * (1 - 1e-9));
  } else {
    levels = SplitLevels(parts.second);
  }
  if (factor.key().empty() || levels.size() < 2 ||
      std::ranges::count(levels, "") > 0 ||
      std::set(levels.begin(), levels.end()).size() < levels.size()) {
    return BadInput(
        "expected a key and two or more different values, as in lr=1e-4,3e-4");
  }
  if (design.factorial && levels.size() != 2) {
    return BadInput("a factorial design has two values of each key");
  }
  factor.mutable_levels()->Assign(levels.begin(), levels.end());
  return factor;
}

bool TakesWholeNumbers(const Factor& factor) {
  const std::string& key = factor.key();
  int64_t end = 0;
  return spec::IsWholeSetting(key) ||
         (key.starts_with("options.") &&
          absl::SimpleAtoi(factor.levels(0), &end) &&
          absl::SimpleAtoi(factor.levels(1), &end));
}

std::string Draw(const Factor& factor, Random& random) {
  if (!factor.range()) return factor.levels(random.Below(factor.levels_size()));
  const double low = std::stod(factor.levels(0));
  const double high = std::stod(factor.levels(1));
  const double at = random.Uniform();
  const double value = factor.logarithmic() ? low * std::pow(high / low, at)
                                            : std::lerp(low, high, at);
  return TakesWholeNumbers(factor) ? absl::StrFormat("%.0f", value)
                                   : absl::StrFormat("%.3g", value);
}

}  // namespace

absl::StatusOr<v1::Study> LayOut(const Design& design) {
  v1::Study study;
  study.set_design(design.random > 0  ? "random"
                   : design.factorial ? "factorial"
                                      : "grid");
  std::set<std::string> keys;
  double combinations = 1;
  for (const std::string& written : design.vary) {
    ASSIGN_OR_RETURN(*study.add_factors(), Annotate(ReadFactor(written, design),
                                                    "--vary " + written));
    const Factor& factor = *study.factors().rbegin();
    if (!keys.insert(factor.key()).second) {
      return BadInput("--vary has ", factor.key(), " twice");
    }
    combinations *= factor.levels_size();
  }
  const double count = design.random > 0 ? design.random : combinations;
  if (count > kMaxConditions) {
    return BadInput("that is ", count, " PRs, and a study has at most ",
                    kMaxConditions, "; --random N takes a sample");
  }
  Random random(design.seed);
  std::set<std::string> drawn;
  // A small space runs out of new conditions, so the draws are bounded.
  for (int i = 0; i < 100 * count && study.conditions_size() < count; ++i) {
    v1::Study::Condition condition;
    int stride = design.random > 0 ? 0 : combinations;
    for (const Factor& factor : study.factors()) {
      stride /= factor.levels_size();
      condition.add_values(
          design.random > 0 ? Draw(factor, random)
                            : factor.levels(i / stride % factor.levels_size()));
    }
    if (drawn.insert(condition.SerializeAsString()).second) {
      *study.add_conditions() = condition;
    }
  }
  return study;
}

}  // namespace temper::client
