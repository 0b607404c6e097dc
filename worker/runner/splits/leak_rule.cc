#include "worker/runner/splits/leak_rule.h"

#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::splits {
namespace {

std::string_view Cause(Leak leak) {
  switch (leak) {
    case Leak::kTrained:
      return "which a training row repeats, or nearly; ask in other words";
    case Leak::kLessSecret:
      return "which a less secret split has too, or nearly; give each split "
             "its own";
    case Leak::kSeenElsewhere:
      return "which the original or a clone of it has trained on, or made "
             "public; give it new ones";
    default:
      return "which is more secret in the original or a clone of it, so that "
             "this would give it away; "
             "leave those out, or start afresh with `temper campaign create`";
  }
}

}  // namespace

LeakRule::LeakRule(const Quizzes& quizzes,
                   const std::set<std::string>& set_aside,
                   const std::vector<Relative>& relatives,
                   const score::Quiz& others) {
  QuestionSet set;
  const auto add = [&](const score::QuizItem& item, bool was_a_row) {
    const int index = set.Add(item, was_a_row);
    entries_.resize(set.questions().size());
    return index;
  };
  for (const auto& [option, quiz] : quizzes) {
    for (const score::QuizItem& item : quiz) {
      Entry& entry =
          entries_[own_.emplace_back(add(item, set_aside.contains(option)))];
      entry.own.insert(SecrecyOf(option));
      entry.protects |= set_aside.contains(option);
    }
  }
  for (const Relative& relative : relatives) {
    for (const auto& [option, quiz] : relative.quizzes) {
      for (const score::QuizItem& item : quiz) {
        const int index = add(item, relative.sets_aside);
        entries_[index].theirs.insert(SecrecyOf(option));
        entries_[index].protects |= SecrecyOf(option) > 0;
      }
    }
  }
  for (const score::QuizItem& item : others) set.Add(item, /*set_aside=*/true);
  index_.emplace(set.questions());
  links_ = set.Links(*index_, entries_.size());
}

LeakRule::Entry LeakRule::WithCopies(int index) const {
  Entry entry = entries_[index];
  for (const int other : links_[index]) {
    entry.own.insert(entries_[other].own.begin(), entries_[other].own.end());
    entry.theirs.insert(entries_[other].theirs.begin(),
                        entries_[other].theirs.end());
  }
  return entry;
}

Leak LeakRule::Judge(const Entry& entry, int secrecy) {
  if (entry.trained) return Leak::kTrained;
  // A question is only as secret as its least secret copy.
  if (*entry.own.begin() < secrecy) return Leak::kLessSecret;
  if (secrecy > 0 && (entry.trained_elsewhere || entry.theirs.contains(0))) {
    return Leak::kSeenElsewhere;
  }
  return !entry.theirs.empty() && *entry.theirs.begin() > secrecy
             ? Leak::kSecretElsewhere
             : Leak::kNone;
}

std::vector<int> LeakRule::CopiedBy(const text::Row& row) {
  std::vector<int> copied = index_->CopiedBy(row);
  std::erase_if(copied, [&](size_t index) { return index >= entries_.size(); });
  return copied;
}

void LeakRule::NoteRelativesRow(const text::Row& row) {
  for (const int index : CopiedBy(row)) {
    Entry& entry = entries_[index];
    entry.trained_elsewhere = true;
    // It is no secret now, though a public question still needs its rows gone.
    entry.protects &= entry.own.contains(0);
  }
}

bool LeakRule::Withholds(const text::Row& row, bool may_go) {
  const std::vector<int> copied = CopiedBy(row);
  if (may_go && std::ranges::any_of(copied, [&](int index) {
        return entries_[index].protects;
      })) {
    return true;
  }
  for (const int index : copied) entries_[index].trained = true;
  return false;
}

absl::StatusOr<Overlap> LeakRule::Apply(
    Quizzes& quizzes, const std::set<std::string>& new_files) const {
  Overlap overlap;
  auto index = own_.begin();
  for (auto& [option, quiz] : quizzes) {
    score::Quiz kept;
    std::string example;
    for (score::QuizItem& item : quiz) {
      const Entry entry = WithCopies(*index++);
      const Leak leak = Judge(entry, SecrecyOf(option));
      if (leak == Leak::kNone) {
        overlap.sealed_seen += int{option == "sealed" && !entry.theirs.empty()};
        kept.push_back(std::move(item));
        continue;
      }
      ++overlap.dropped[leak];
      if (!example.empty()) continue;
      example = absl::StrCat(
          "'", Shorten(Printable(item.question.substr(0, 400)), 60), "', ",
          Cause(leak));
    }
    if (!quiz.empty() && (kept.empty() || (new_files.contains(option) &&
                                           2 * kept.size() < quiz.size()))) {
      return BadInput("options.", option, ": ", quiz.size() - kept.size(),
                      " of its ", Count(quiz.size(), "question"),
                      " would leak, such as ", example);
    }
    quiz = std::move(kept);
  }
  return overlap;
}

}  // namespace temper::splits
