#include "worker/runner/tasks/shared/row_checker.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/runner/text/words.h"

namespace temper::tasks {
namespace {

// After this many bytes, a row is tokenized only if it could be too long or too
// short, or has a new sequence of roles, or more than text in its turns.
constexpr int64_t kBytesAllTokenized = 8 << 20;
constexpr int kTemplateTokensATurn = 200;
constexpr size_t kShortRowBytes = 48;
constexpr size_t kRowsCheckedForRepeats = 4'000'000;
constexpr int64_t kRowsCheckedForNearQuestions = 100'000;

std::vector<std::string> SplitKeys(const Quizzes& quizzes) {
  std::vector<std::string> keys;
  for (const auto& [option, quiz] : quizzes) {
    for (const score::QuizItem& item : quiz) {
      if (option != "keep") keys.push_back(data::RepeatKey(item.question));
    }
  }
  return keys;
}

}  // namespace

void RowChecker::Tally::Add(const std::string& file, int64_t line, int more) {
  if (count == 0 && more > 0) first = absl::StrCat(file, ":", line);
  count += more;
}

RowChecker::RowChecker(const text::RowEncoder& encoder, int max_tokens,
                       const Quizzes& quizzes)
    : encoder_(encoder),
      max_tokens_(max_tokens),
      near_(SplitKeys(quizzes), /*discount_common=*/true) {
  for (const auto& [option, quiz] : quizzes) {
    for (const score::QuizItem& item : quiz) {
      // What ends a conversation, such as "Why?", is not a question on its own.
      const std::vector<text::Message> turns = item.Chat().Turns();
      if (std::ranges::count(turns, "user", &text::Message::role) <= 1) {
        ++questions_[text::Folded(item.question)];
      }
    }
  }
}

absl::Status RowChecker::Add(const text::Row& row, std::string_view written,
                             const std::string& file, int64_t line) {
  std::string layout;
  bool reasons = false;
  bool only_text = row.tools.empty();
  for (const text::Message& turn : row.Turns()) {
    layout += turn.trained ? turn.role[0] : '-';
    reasons = reasons || !turn.reasoning.empty() ||
              (turn.role == "assistant" &&
               turn.content.find(text::kThinkEnd) != std::string::npos);
    only_text = only_text && turn.more.empty() && !turn.content.empty();
    if (turn.role == "system" || questions_.empty()) continue;
    overlaps_.Add(file, line, CountQuestions(turn.content));
    if (turn.role != "user" || rows_ >= kRowsCheckedForNearQuestions) continue;
    for (const int question : near_.Near(data::RepeatKey(turn.content))) {
      near_.Remove(question);
      ++near_questions_;
    }
  }
  ++rows_;
  documents_ += int{row.prompt.empty() && row.messages.empty()};
  reasoning_ += int{reasons};
  if (hashes_.size() < kRowsCheckedForRepeats) {
    hashes_.push_back(std::hash<std::string_view>()(written));
  }
  if (reasons) layout += '?';
  const bool fresh = layouts_.size() < 1000 && layouts_.insert(layout).second;
  const bool measure = bytes_ <= kBytesAllTokenized;
  bytes_ += written.size();
  if ((fresh || !only_text) && layout != "a") {
    ASSIGN_OR_RETURN(const text::Chat chat,
                     encoder_.chat_template().Prepare(row));
    // A chat that is too long is refused before its turns are checked one by
    // one.
    RETURN_IF_ERROR(Tokenize(row, measure, file, line));
    return too_long_.count > 0
               ? absl::OkStatus()
               : encoder_.chat_template().CheckNothingIsLost(chat);
  }
  if (!measure && written.size() > kShortRowBytes &&
      std::cmp_less(written.size() + kTemplateTokensATurn * layout.size(),
                    max_tokens_)) {
    return absl::OkStatus();
  }
  return Tokenize(row, measure, file, line);
}

absl::Status RowChecker::Tokenize(const text::Row& row, bool measure,
                                  const std::string& file, int64_t line) {
  ASSIGN_OR_RETURN(const std::vector<text::Sequence> sequences,
                   encoder_.Encode(row.As("chat"), max_tokens_));
  if (std::ssize(sequences.back().tokens) > max_tokens_) {
    too_long_.Add(file, line, 1);
  }
  if (!measure) return absl::OkStatus();
  // What the sequences of a row share is computed once, and so counted once.
  int& length = lengths_.emplace_back(0);
  const text::Tokens* previous = nullptr;
  for (const text::Sequence& sequence : sequences) {
    const text::Tokens& tokens = sequence.tokens;
    length +=
        tokens.end() - (previous == nullptr
                            ? tokens.begin()
                            : std::ranges::mismatch(tokens, *previous).in1);
    trained_tokens_ += sequence.targets();
    previous = &tokens;
  }
  return absl::OkStatus();
}

// Looks for a question that is the whole of `text`, one of its lines, or a
// sentence that ends in a question mark.
int RowChecker::CountQuestions(std::string_view text) {
  int count = 0;
  const auto look = [&](std::string_view part) {
    const auto asked = questions_.find(text::Folded(part));
    if (asked != questions_.end()) count += std::exchange(asked->second, 0);
  };
  look(text);
  for (const std::string_view each : absl::StrSplit(text, '\n')) {
    if (each.size() < text.size()) look(each);
    for (size_t end = each.find('?', 1); end != std::string_view::npos;
         end = each.find('?', end + 1)) {
      const size_t start = each.find_last_of(".!?:", end - 1) + 1;
      look(each.substr(start, end - start));
    }
  }
  return count;
}

absl::Status RowChecker::Finish() const {
  if (too_long_.count > 0) {
    return BadInput(too_long_.first, ": longer than the model's limit of ",
                    max_tokens_, " tokens (", Count(too_long_.count, "row"),
                    " in all). No row is ever cut; split or remove them");
  }
  if (overlaps_.count == 0) return absl::OkStatus();
  return BadInput(
      overlaps_.first, ": trains on one of the questions, word for word (",
      Count(overlaps_.count, "question"), " in all); reword or remove them");
}

Json RowChecker::Summary() {
  std::ranges::sort(lengths_);
  std::ranges::sort(hashes_);
  const auto at = [&](double share) {
    return lengths_[share * (lengths_.size() - 1)];
  };
  const double total = std::accumulate(lengths_.begin(), lengths_.end(), 0.0);
  return {{"rows", rows_},
          {"conversations", rows_ - documents_},
          {"documents", documents_},
          {"with_reasoning", reasoning_},
          {"measured_rows", lengths_.size()},
          {"tokens",
           {{"min", at(0)},
            {"median", at(0.5)},
            {"p95", at(0.95)},
            {"max", at(1)},
            {"total", static_cast<int64_t>(total)}}},
          {"trained_share", trained_tokens_ / total},
          {"compared_rows", hashes_.size()},
          {"repeats", std::ranges::unique(hashes_).size()}};
}

}  // namespace temper::tasks
