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
  std::vector<data::Question> questions;
  for (const auto& [option, quiz] : quizzes) {
    for (const score::QuizItem& item : quiz) {
      questions.push_back(QuestionOf(item, set_aside.contains(option)));
      entries_.push_back(
          {SecrecyOf(option), /*own=*/true, set_aside.contains(option)});
    }
  }
  std::set<std::string> known;
  for (const Relative& relative : relatives) {
    for (const auto& [option, quiz] : relative.quizzes) {
      for (const score::QuizItem& item : quiz) {
        if (!known
                 .insert(absl::StrCat(option, score::IdentityOf(item),
                                      item.answers[0]))
                 .second)
          continue;
        questions.push_back(QuestionOf(item, relative.sets_aside));
        entries_.push_back(
            {SecrecyOf(option), /*own=*/false, SecrecyOf(option) > 0});
      }
    }
  }
  for (const score::QuizItem& item : others)
    questions.push_back(QuestionOf(item, /*set_aside=*/true));
  index_.emplace(questions);
  questions.resize(entries_.size());
  const auto links = LinksAmong(questions, *index_);
  for (size_t i = 0; i < entries_.size() && entries_[i].own; ++i)
    Judge(entries_[i], links[i]);
}

void LeakRule::Judge(Entry& entry, const std::vector<int>& links) const {
  std::set<int> own;
  std::set<int> theirs;
  for (const int other : links)
    (entries_[other].own ? own : theirs).insert(entries_[other].secrecy);
  entry.seen = !theirs.empty();
  // A question is only as secret as its least secret copy.
  if (!own.empty() && *own.begin() < entry.secrecy) {
    entry.leak = Leak::kLessSecret;
  } else if (theirs.contains(0) && entry.secrecy > 0) {
    entry.leak = Leak::kSeenElsewhere;
  } else if (!theirs.empty() && *theirs.begin() > entry.secrecy) {
    entry.leak = Leak::kSecretElsewhere;
  }
}

void LeakRule::NoteRelativesRow(const text::Row& row) {
  for (const size_t copied : index_->CopiedBy(row)) {
    if (copied >= entries_.size()) break;
    Entry& entry = entries_[copied];
    if (entry.secrecy == 0) continue;
    entry.leak = Leak::kSeenElsewhere;
    entry.protects = false;
  }
}

bool LeakRule::Withholds(const text::Row& row, bool may_go) {
  std::vector<int> copied = index_->CopiedBy(row);
  std::erase_if(copied, [&](size_t i) { return i >= entries_.size(); });
  if (may_go &&
      std::ranges::any_of(copied, [&](int i) { return entries_[i].protects; }))
    return true;
  for (const int i : copied) entries_[i].leak = Leak::kTrained;
  return false;
}

absl::StatusOr<Overlap> LeakRule::Apply(
    Quizzes& quizzes, const std::set<std::string>& new_files) const {
  Overlap overlap;
  auto entry = entries_.begin();
  for (auto& [option, quiz] : quizzes) {
    score::Quiz kept;
    std::string example;
    for (score::QuizItem& item : quiz) {
      const Entry& own = *entry++;
      if (own.leak == Leak::kNone) {
        overlap.sealed_seen += int{own.secrecy == 2 && own.seen};
        kept.push_back(std::move(item));
        continue;
      }
      ++overlap.dropped[own.leak];
      if (!example.empty()) continue;
      example = absl::StrCat(
          "'", Shorten(Printable(item.question.substr(0, 400)), 60), "', ",
          Cause(own.leak));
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
