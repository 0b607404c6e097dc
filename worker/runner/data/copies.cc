#include "worker/runner/data/copies.h"

#include <algorithm>
#include <utility>

namespace temper::data {
namespace {

// So many words in a row are a copy wherever they stand.
constexpr size_t kRunWords = 8;
constexpr double kLikenessOfACopy = 0.72;
constexpr double kLikenessWithAddedWords = 0.65;
constexpr double kLikenessOfAnAnswer = 0.5;
constexpr double kShareOfRareFeatures = 0.6;
// A longer answer can be right in other words, so it does not tell two apart.
constexpr size_t kWordsOfAShortAnswer = 8;

// A question is filed under its rarest features, and none under a common one.
constexpr int kMostKeys = 12;
constexpr int kMostUnderAKey = 64;
constexpr int kFewestKeys = 3;
constexpr int kMostUnderANeededKey = 1024;

bool GivesTheAnswer(const Gist& gist, Phrase reply) {
  return std::ranges::any_of(gist.answers, [&](const Words& answer) {
    return answer.empty() || !std::ranges::search(reply, answer).empty() ||
           Likeness(FeaturesOf(answer), FeaturesOf(reply)) >=
               kLikenessOfAnAnswer;
  });
}

// Given that the words are the same.
bool IsTheQuestion(const Gist& gist, Phrase reply) {
  return !gist.needs_answer || GivesTheAnswer(gist, reply);
}

}  // namespace

CopyIndex::CopyIndex(const std::vector<Question>& questions) {
  absl::flat_hash_map<uint32_t, int> counts;
  for (Gist& gist : GistsOf(questions)) {
    Entry& entry = entries_.emplace_back(Entry{std::move(gist)});
    if (!entry.of_document) entry.features = FeaturesOf(entry.words);
    for (const uint32_t feature : entry.features) ++counts[feature];
  }
  for (const auto [feature, count] : counts) {
    if (count > std::max<int>(4, entries_.size() / 2)) form_.insert(feature);
  }
  const int rare_count = std::clamp<int>(questions.size() / 4, 2, 8);
  for (int i = 0; i < std::ssize(entries_); ++i) Post(i, counts, rare_count);
}

Words CopyIndex::OwnFeatures(Phrase phrase) const {
  Words features = FeaturesOf(phrase);
  std::erase_if(features,
                [&](uint32_t feature) { return form_.contains(feature); });
  return features;
}

void CopyIndex::Post(int index,
                     const absl::flat_hash_map<uint32_t, int>& counts,
                     int rare_count) {
  Entry& entry = entries_[index];
  const Words& words = entry.words;
  by_words_[HashOf(words)].push_back(index);
  const auto count_of = [&](uint32_t feature) { return counts.at(feature); };
  if (words.size() >= kRunWords) {
    const size_t rarest =
        entry.of_document
            ? 0
            : std::ranges::min_element(words, {}, count_of) - words.begin();
    entry.run_start = std::min(rarest, words.size() - kRunWords);
    by_run_[HashOf(Phrase(words).subspan(entry.run_start, kRunWords))]
        .push_back(index);
  }
  if (entry.of_document) return;
  entry.features = OwnFeatures(words);
  Words rarest = entry.features;
  std::ranges::stable_sort(rarest, {}, count_of);
  for (const uint32_t feature : rarest) {
    const int count = count_of(feature);
    if (count <= std::max(rare_count, 2 * count_of(rarest[0]))) {
      entry.rare.push_back(feature);
    }
    if (entry.keys < kMostKeys &&
        count <= (entry.keys < kFewestKeys ? kMostUnderANeededKey
                                           : kMostUnderAKey)) {
      by_feature_[feature].push_back(index);
      ++entry.keys;
    }
  }
}

std::vector<int> CopyIndex::CopiedBy(const text::Row& row) {
  const std::vector<text::Message> turns = row.Turns();
  const std::vector<Wording> wordings = WordingsOf(turns);
  Words asked;
  Words reply;
  int user_turns = 0;
  for (size_t i = 0; i < turns.size(); ++i) {
    const Wording& text = wordings[i];
    if (turns[i].role != "user") {
      FindIn({text, text.words, /*asks=*/false});
      continue;
    }
    reply = ReplyFrom(turns, wordings, i + 1);
    FindIn({text, reply, /*asks=*/true});
    asked.insert(asked.end(), text.words.begin(), text.words.end());
    if (++user_turns > 1) {
      FindWhole(asked, /*asks=*/i + 2 >= turns.size(), reply);
    }
  }
  std::ranges::sort(found_);
  found_.erase(std::ranges::unique(found_).begin(), found_.end());
  return std::exchange(found_, {});
}

// Looks at the whole turn, each of its lines and each of its sentences.
void CopyIndex::FindIn(const Turn& turn) {
  const Phrase words = turn.text.words;
  FindRuns(turn);
  FindWhole(words,
            turn.asks || (turn.text.sentences.size() == 1 &&
                          turn.text.sentences[0].asks),
            turn.reply);
  size_t begin = 0;
  size_t line = 0;
  for (const auto& [end, asks, ends_line] : turn.text.sentences) {
    if (end - begin < words.size()) {
      FindWhole(words.subspan(begin, end - begin), turn.asks || asks,
                turn.reply);
    }
    if (ends_line && line < begin && end - line < words.size()) {
      FindWhole(words.subspan(line, end - line), turn.asks || asks, turn.reply);
    }
    begin = end;
    if (ends_line) line = end;
  }
}

void CopyIndex::FindRuns(const Turn& turn) {
  const Phrase words = turn.text.words;
  for (size_t at = 0; !by_run_.empty() && at + kRunWords <= words.size();
       ++at) {
    const auto filed = by_run_.find(HashOf(words.subspan(at, kRunWords)));
    if (filed == by_run_.end()) continue;
    for (const int index : filed->second) {
      const Entry& entry = entries_[index];
      if (at < entry.run_start ||
          at - entry.run_start + entry.words.size() > words.size()) {
        continue;
      }
      if (std::ranges::equal(entry.words, words.subspan(at - entry.run_start,
                                                        entry.words.size())) &&
          IsTheQuestion(entry, turn.reply)) {
        found_.push_back(entry.question);
      }
    }
  }
}

void CopyIndex::FindWhole(Phrase passage, bool asks, Phrase reply) {
  passage = WithoutCourtesy(passage);
  // A statement teaches a fact, however like the question it is.
  if (asks) FindAlike(passage, reply);
  const auto filed = by_words_.find(HashOf(passage));
  if (filed == by_words_.end()) return;
  for (const int index : filed->second) {
    const Entry& entry = entries_[index];
    if ((asks || passage.size() >= 3) && IsTheQuestion(entry, reply)) {
      found_.push_back(entry.question);
    }
  }
}

void CopyIndex::FindAlike(Phrase passage, Phrase reply) {
  const Words features = OwnFeatures(passage);
  std::vector<int> met;
  for (const uint32_t feature : features) {
    const auto filed = by_feature_.find(feature);
    if (filed == by_feature_.end()) continue;
    for (const int index : filed->second) {
      if (entries_[index].hits++ == 0) met.push_back(index);
    }
  }
  const auto is_copied = [&](const Entry& entry) {
    const double likeness = Likeness(entry.features, features);
    if (likeness >= kLikenessWithAddedWords &&
        DiffersByAFewWords(entry.words, passage)) {
      return IsTheQuestion(entry, reply);
    }
    // Two prompts that fill in one form share all but their rare words.
    if (likeness < kLikenessOfACopy ||
        CountShared(entry.rare, features) <
            kShareOfRareFeatures * entry.rare.size() ||
        !HaveTheSameNumbers(entry.words, passage)) {
      return false;
    }
    return GivesTheAnswer(entry, reply) ||
           (!entry.needs_answer &&
            entry.answers[0].size() > kWordsOfAShortAnswer);
  };
  for (const int index : met) {
    Entry& entry = entries_[index];
    if (3 * std::exchange(entry.hits, 0) >= entry.keys && is_copied(entry)) {
      found_.push_back(entry.question);
    }
  }
}

}  // namespace temper::data
