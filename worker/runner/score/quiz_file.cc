#include "worker/runner/score/quiz_file.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/digest.h"
#include "common/base/files.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/chat_row.h"
#include "common/formats/records.h"
#include "worker/runner/score/words.h"

namespace temper::score {
namespace {

constexpr size_t kMaxChoices = 26;
constexpr size_t kMaxQuizBytes = 256 << 20;

const Json& AnswerOf(const Json& record) {
  return formats::FirstOf(
      record,
      {"answer_index", "answer", "answer_key", "answerkey", "correct_answer",
       "answers", "completion", "output", "response", "correct", "label"});
}

std::vector<std::string> TextsOf(const Json& values) {
  std::vector<std::string> texts;
  for (const Json& value : values) {
    texts.emplace_back(absl::StripAsciiWhitespace(formats::TextOf(value)));
  }
  return texts;
}

// From columns such as A, option_b or choice3.
std::vector<std::string> ChoiceColumns(const Json& record) {
  std::map<int, std::string> found;
  for (const auto& [written, value] : record.items()) {
    std::string_view key = written;
    const bool named = absl::ConsumePrefix(&key, "choice") ||
                       absl::ConsumePrefix(&key, "option");
    absl::ConsumePrefix(&key, "_");
    int number = 0;
    // A letter after j is a choice only if the letter before it is one too.
    if (key.size() == 1 && absl::ascii_islower(key[0]) &&
        (key[0] <= 'j' || found.contains(key[0] - 'a'))) {
      found[key[0] - 'a' + 1] = formats::TextOf(value);
    } else if (named && absl::SimpleAtoi(key, &number) && number >= 0 &&
               std::cmp_less_equal(number, kMaxChoices)) {
      found[number] = formats::TextOf(value);
    }
  }
  // A missing column gives an empty choice, which is rejected later. Skipping
  // it would shift the letters.
  std::vector<std::string> choices;
  for (int i = found.contains(0) ? 0 : 1;
       !found.empty() && i <= found.rbegin()->first; ++i) {
    choices.push_back(found[i]);
  }
  return choices;
}

// A JSON list, or texts with bars or line breaks between them.
absl::StatusOr<std::vector<std::string>> ListOf(const Json& written) {
  const Json listed = formats::Unquoted(written);
  if (!listed.is_string()) {
    return TextsOf(listed.contains("text") ? listed["text"] : listed);
  }
  const std::string text = formats::TextOf(listed);
  if (text.starts_with("['")) {
    return BadInput(
        "a list needs double quotes, as in JSON, or | between its texts");
  }
  return TextsOf(std::vector<std::string>(
      absl::StrSplit(text, absl::StrContains(text, '\n') ? '\n' : '|')));
}

absl::StatusOr<std::vector<std::string>> ChoicesOf(const Json& record) {
  const Json& listed = formats::FirstOf(record, {"choices", "options"});
  ASSIGN_OR_RETURN(std::vector<std::string> choices, ListOf(listed));
  if (listed.is_null()) choices = ChoiceColumns(record);
  if (choices.size() == 1 || choices.size() > kMaxChoices) {
    return BadInput("expected from 2 to ", kMaxChoices,
                    " choices: a JSON list, texts with | between them, or "
                    "columns A, B and so on");
  }
  for (const std::string& choice : choices) {
    if (choice.empty()) return BadInput("one of its choices is empty");
    if (std::ranges::count(choices, choice) > 1) {
      return BadInput("'", Shorten(Printable(choice), 40),
                      "' appears twice among its choices");
    }
  }
  return choices;
}

// The choice that an answer means in each way of reading it, if any.
enum Way : uint8_t { kText, kLetter, kFromZero, kFromOne };
using Readings = std::map<Way, int>;

Readings ReadingsOf(const std::string& answer,
                    const std::vector<std::string>& choices, bool is_index) {
  Readings readings;
  const auto add = [&](Way way, int64_t index) {
    if (index >= 0 && index < std::ssize(choices) &&
        (!is_index || way == kFromZero)) {
      readings.emplace(way, index);
    }
  };
  add(kText, std::ranges::find(choices, answer) - choices.begin());
  if (std::ranges::count(choices, Folded(answer), Folded) == 1) {
    add(kText,
        std::ranges::find(choices, Folded(answer), Folded) - choices.begin());
  }
  const std::string bare =
      absl::StrReplaceAll(Folded(answer), {{"(", ""}, {")", ""}});
  if (bare.size() == 1 && absl::ascii_islower(bare[0])) {
    add(kLetter, bare[0] - 'a');
  }
  if (int number = 0;
      absl::SimpleAtoi(absl::StripSuffix(answer, ".0"), &number)) {
    add(kFromZero, number);
    add(kFromOne, int64_t{number} - 1);
  }
  return readings;
}

struct Pending {
  size_t item;
  int64_t line;
  Readings readings;
};

// Resolves each answer to a choice, preferring the readings that fit every row.
absl::Status SettleAnswers(std::vector<Pending>& pending,
                           const std::string& name, Quiz& quiz) {
  std::set<Way> common = {kText, kLetter, kFromZero, kFromOne};
  for (const Pending& row : pending) {
    std::erase_if(common, [&](Way way) { return !row.readings.contains(way); });
  }
  for (Pending& row : pending) {
    std::set<int> meant;
    for (const auto& [way, index] : row.readings) {
      if (common.empty() || common.contains(way)) meant.insert(index);
    }
    QuizItem& item = quiz[row.item];
    if (meant.size() > 1) {
      return BadInput(
          name, ":", row.line, ": the answer ", item.answers[0],
          " could mean '", Shorten(Printable(item.choices[*meant.begin()]), 40),
          "' or '", Shorten(Printable(item.choices[*meant.rbegin()]), 40),
          "'; give letters, or call the field answer_index, which counts from "
          "0");
    }
    item.answers = {item.choices[*meant.begin()]};
  }
  return absl::OkStatus();
}

absl::StatusOr<QuizItem> ItemOf(const Json& record) {
  QuizItem item{formats::SystemPromptOf(record), formats::PromptOf(record)};
  if (absl::StripAsciiWhitespace(item.question).empty()) {
    return BadInput("has no question");
  }
  ASSIGN_OR_RETURN(item.choices, ChoicesOf(record));
  const Json& answer = AnswerOf(record);
  ASSIGN_OR_RETURN(const auto aliases, ListOf(Member(record, "answers")));
  item.answers =
      &answer == &Member(record, "answers")
          ? aliases
          : TextsOf(item.choices.empty() &&
                            formats::TextOf(answer).starts_with("[\"")
                        ? formats::Unquoted(answer)
                        : answer);
  for (const std::string& alias : aliases) {
    if (item.choices.empty() && std::ranges::count(item.answers, alias) == 0) {
      item.answers.push_back(alias);
    }
  }
  if (item.answers.empty() || std::ranges::count(item.answers, "") > 0) {
    return BadInput("has no answer");
  }
  if (item.choices.empty() ? record.contains("answer_index")
                           : item.answers.size() > 1) {
    return BadInput(
        "a question with choices has one answer, and one without has no "
        "answer_index");
  }
  return item;
}

}  // namespace

std::string IdentityOf(const QuizItem& item) {
  std::set<std::string> choices;
  for (const std::string& choice : item.choices) choices.insert(Folded(choice));
  return Sha256Hex(
      absl::StrCat(Folded(item.question), "\n", absl::StrJoin(choices, "\n")));
}

absl::StatusOr<Quiz> ReadQuiz(const Path& path) {
  const formats::Columns columns{
      [](const Json& keys) {
        return !formats::FirstOf(keys,
                                 {"question", "prompt", "instruction", "input"})
                    .is_null() &&
               !AnswerOf(keys).is_null();
      },
      "question and answer"};
  const std::string name = Printable(path.filename().string());
  Quiz quiz;
  std::vector<Pending> pending;
  std::map<std::string, int64_t> lines;
  std::string first_repeat;
  size_t bytes = 0;
  RETURN_IF_ERROR(formats::ReadRecords(
      path, columns, [&](const Json& record, int64_t line) {
        bytes += DumpJson(record).size();
        if (quiz.size() == kMaxQuestions || bytes > kMaxQuizBytes) {
          return BadInput("a file has at most ", kMaxQuestions,
                          " questions, of ", kMaxQuizBytes >> 20,
                          " MiB in all");
        }
        ASSIGN_OR_RETURN(quiz.emplace_back(), ItemOf(record));
        const QuizItem& item = quiz.back();
        const auto [earlier, fresh] = lines.emplace(IdentityOf(item), line);
        if (!fresh && first_repeat.empty()) {
          first_repeat = absl::StrCat(line, ": repeats line ", earlier->second);
        }
        if (item.choices.empty()) return absl::OkStatus();
        pending.push_back({quiz.size() - 1, line,
                           ReadingsOf(item.answers[0], item.choices,
                                      record.contains("answer_index"))});
        if (!pending.back().readings.empty()) return absl::OkStatus();
        return BadInput("the answer '", Shorten(Printable(item.answers[0]), 40),
                        "' is not the text, letter or index of one of its ",
                        item.choices.size(), " choices");
      }));
  if (!first_repeat.empty()) {
    return BadInput(name, ":", first_repeat, " (",
                    Count(quiz.size() - lines.size(), "repeat"),
                    " in all); keep each question once");
  }
  RETURN_IF_ERROR(SettleAnswers(pending, name, quiz));
  return quiz;
}

std::string WriteQuiz(const Quiz& quiz) {
  Json items = Json::array();
  for (const QuizItem& item : quiz) {
    items.push_back(
        Json::array({item.system, item.question, item.choices, item.answers}));
  }
  return DumpJson({{"items", items}});
}

absl::StatusOr<Quiz> LoadQuiz(const Path& written) {
  ASSIGN_OR_RETURN(const Json json, ReadJsonObject(written));
  Quiz quiz;
  for (const Json& item : json.at("items")) {
    quiz.push_back({item.at(0), item.at(1), item.at(2), item.at(3)});
  }
  return quiz;
}

}  // namespace temper::score
