#include "worker/runner/tasks/shared/row_divider.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "worker/runner/data/near_repeats.h"

namespace temper::tasks {
namespace {

using Keys = std::vector<std::string>;

absl::Status CannotKeepRows() {
  return absl::ResourceExhaustedError(
      "cannot keep a copy of the rows; is the disk full?");
}

}  // namespace

RowDivider::RowDivider(const Path& folder)
    : folder_(folder), rows_(folder / "rows"), keys_(folder / "keys") {}

absl::Status RowDivider::Add(const text::Row& row, std::string_view written) {
  const bool chat = !row.prompt.empty() || !row.messages.empty();
  const Keys keys = chat || !has_chats() ? data::PromptKeys(row) : Keys(1);
  (chat ? chats_ : documents_).Add(keys[0]);
  rows_ << written;
  keys_ << (chat ? 'c' : 'd') << absl::StrJoin(keys, "\t") << '\n';
  return rows_ && keys_ ? absl::OkStatus() : CannotKeepRows();
}

void RowDivider::KeepSplits(const Quizzes& earlier) {
  for (int split = 0; split < std::ssize(kSplitOptions); ++split) {
    for (const score::QuizItem& item : earlier.at(kSplitOptions[split])) {
      earlier_splits_[data::PromptKeys(item.Chat())[0]] = split;
    }
  }
}

void RowDivider::KeepTraining(const text::Row& row) {
  earlier_training_.insert(data::StableHash(data::PromptKeys(row)[0]));
}

absl::Status RowDivider::Replay(
    const std::function<absl::Status(const Keys&)>& take) const {
  std::ifstream file(folder_ / "keys");
  for (std::string line; std::getline(file, line);) {
    RETURN_IF_ERROR(take((line[0] == 'c') == has_chats()
                             ? Keys(absl::StrSplit(line.substr(1), '\t'))
                             : Keys()));
  }
  return file.eof() ? absl::OkStatus() : CannotKeepRows();
}

// Ends each chat before the first of its later questions that training has too.
absl::Status RowDivider::DropTrainedTurns(Quizzes& quizzes) const {
  Keys later;
  for (const char* option : kSplitOptions) {
    for (const score::QuizItem& item : quizzes[option]) {
      const Keys keys = data::PromptKeys(item.Chat());
      later.insert(later.end(), keys.begin() + 1, keys.end());
    }
  }
  if (later.empty()) return absl::OkStatus();
  data::NearIndex index(later, /*discount_common=*/false);
  std::set<std::string> trained;
  RETURN_IF_ERROR(Replay([&](const Keys& keys) {
    if (keys.empty() || chats_.SplitOf(keys[0])) return absl::OkStatus();
    for (const std::string& key : keys) {
      for (const int near : index.Near(key)) {
        trained.insert(later[near]);
        index.Remove(near);
      }
    }
    return absl::OkStatus();
  }));
  for (const char* option : kSplitOptions) {
    for (score::QuizItem& item : quizzes[option]) {
      text::Row chat = item.Chat();
      auto& turns = chat.messages;
      const auto reply =
          std::ranges::find_if(turns, [](const text::Message& turn) {
            return turn.role == "assistant" && turn.trained;
          });
      turns.erase(
          std::find_if(reply, turns.end(),
                       [&](const text::Message& turn) {
                         return turn.role == "user" &&
                                trained.contains(data::RepeatKey(turn.content));
                       }),
          turns.end());
      item = score::ItemFrom(chat);
    }
  }
  return absl::OkStatus();
}

absl::Status RowDivider::Divide(
    double share, Quizzes& quizzes,
    const std::function<absl::Status(std::string_view)>& train) {
  if (!rows_.flush() || !keys_.flush()) return CannotKeepRows();
  data::SetAside& aside = has_chats() ? chats_ : documents_;
  const auto replay = [&](const data::SetAside::TakeKeys& take) {
    return Replay([&](const Keys& keys) {
      if (!keys.empty()) take(keys);
      return absl::OkStatus();
    });
  };
  RETURN_IF_ERROR(earlier_splits_.empty()
                      ? aside.Choose(share, replay)
                      : aside.Keep(earlier_splits_, earlier_training_, replay));
  std::ifstream rows(folder_ / "rows");
  // By split, and then by hash, so that the file's order makes no difference.
  std::map<int, std::map<uint64_t, text::Row>> chosen;
  RETURN_IF_ERROR(Replay([&](const Keys& keys) -> absl::Status {
    std::string line;
    if (!std::getline(rows, line)) return CannotKeepRows();
    const std::optional<int> split =
        keys.empty() ? std::nullopt : aside.SplitOf(keys[0]);
    if (!split) return train(line + "\n");
    ASSIGN_OR_RETURN(chosen[*split][data::StableHash(line)],
                     text::ParseRow(line));
    return absl::OkStatus();
  }));
  if (chosen.size() < kSplitOptions.size()) {
    return BadInput(
        "options.train has none of the rows that the original set aside for "
        "one of its splits; `temper campaign create` sets aside new ones");
  }
  for (const auto& [split, some] : chosen) {
    for (const auto& [hash, row] : some) {
      quizzes[kSplitOptions[split]].push_back(score::ItemFrom(row));
    }
  }
  return DropTrainedTurns(quizzes);
}

}  // namespace temper::tasks
