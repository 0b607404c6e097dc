#include "worker/runner/score/quiz/final_answer.h"

#include <re2/re2.h>

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "worker/runner/text/chat_template.h"

namespace temper::score {
namespace {

constexpr std::string_view kDigits =
    R"((?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|\.\d+)";

std::vector<double> NumbersIn(std::string_view written) {
  std::string text =
      absl::StrReplaceAll(written, {{"−", "-"}, {"{,}", ","}, {"\\$", "$"}});
  static constexpr LazyRE2 kFraction = {R"(\\[dt]?frac\{(\d+)\}\{(\d+)\})"};
  // A dash after a word or a number is no sign, and nor is a full stop a point.
  static constexpr LazyRE2 kJoined = {R"(([\d)]|(?:^|\D)\pL)-|([\pL.])\.)"};
  RE2::GlobalReplace(&text, *kFraction, R"(\1/\2)");
  RE2::GlobalReplace(&text, *kJoined, R"(\1\2 )");
  static const RE2* const number =
      new RE2(absl::StrCat(R"((?i)(-?)\p{Sc}?()", kDigits, R"()(?:/(\d+))?)"));
  std::vector<double> numbers;
  std::string sign;
  std::string digits;
  std::string divisor;
  for (std::string_view rest = text;
       RE2::FindAndConsume(&rest, *number, &sign, &digits, &divisor);) {
    double value = 0;
    double by = 1;
    if (absl::SimpleAtod(sign + absl::StrReplaceAll(digits, {{",", ""}}),
                         &value) &&
        (divisor.empty() || absl::SimpleAtod(divisor, &by))) {
      numbers.push_back(value / by);
    }
  }
  return numbers;
}

}  // namespace

std::string_view AfterThinking(std::string_view reply) {
  if (const size_t end = reply.rfind(text::kThinkEnd); end != reply.npos) {
    reply.remove_prefix(end + text::kThinkEnd.size());
  }
  return absl::StripAsciiWhitespace(reply);
}

std::optional<std::string_view> AfterWorking(std::string_view reply) {
  static constexpr LazyRE2 kLastLine = {R"((?:^|\s)#### *([^#\s][^\n]*?)\s*$)"};
  std::string_view answer;
  if (RE2::PartialMatch(reply, *kLastLine, &answer)) return answer;
  return std::nullopt;
}

std::optional<double> FinalNumber(std::string_view reply) {
  static constexpr LazyRE2 kMarked = {
      R"((?is).*(?:####|\\boxed\{|answer(?: is\b|:))\W*?([-−$.\\\d][^\n]*))"};
  if (std::string_view marked; RE2::PartialMatch(reply, *kMarked, &marked)) {
    if (const auto numbers = NumbersIn(marked); !numbers.empty()) {
      return numbers[0];
    }
  }
  const std::vector<double> numbers = NumbersIn(reply);
  return numbers.empty() ? std::nullopt : std::optional(numbers.back());
}

bool IsNumber(std::string_view text) {
  static const RE2* const alone = new RE2(absl::StrCat(
      R"((?i)\s*[-−]?\p{Sc}?(?:)", kDigits, R"()(?:/\d+)? ?[%\p{Sc}]?\.?\s*)"));
  return RE2::FullMatch(text, *alone);
}

}  // namespace temper::score
