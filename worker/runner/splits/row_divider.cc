#include "worker/runner/splits/row_divider.h"

#include <cmath>

#include "common/base/digest.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/runner/splits/fact_keeper.h"
#include "worker/runner/text/row_file.h"
#include "worker/runner/text/words.h"

namespace temper::splits {
namespace {

constexpr size_t kPoolRows = 6000;
constexpr size_t kPoolBytes = 16 << 20;
constexpr size_t kFewestInThePool = 30;
constexpr int64_t kFewestInASplit = 2;
constexpr int64_t kSmallCluster = 10;

// Of all that a chat says but its replies, or of a document.
uint64_t HashOfAsking(const text::Row& row) {
  std::string asked;
  for (const text::Message& turn : row.Turns()) {
    if (turn.role != "assistant" || row.is_document())
      absl::StrAppend(&asked, text::Folded(turn.content), "\n");
  }
  return std::stoull(Sha256Hex(asked).substr(0, 16), nullptr, 16);
}

// Leaves out a question that many rows have without being it, as an example in
// their system prompt: they would all have to go with it.
std::vector<std::vector<int>> ClustersOfRows(const score::Quiz& sample,
                                             const std::vector<text::Row>& rows,
                                             size_t most) {
  std::vector<data::Question> questions;
  for (const score::QuizItem& item : sample)
    questions.push_back(QuestionOf(item, /*set_aside=*/true));
  data::CopyIndex index(questions);
  std::vector<std::vector<int>> copiers(rows.size());
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (const int copied : index.CopiedBy(rows[row])) {
      if (copiers[copied].size() <= most) copiers[copied].push_back(row);
    }
  }
  std::vector<std::vector<int>> links(rows.size());
  for (int copied = 0; copied < std::ssize(rows); ++copied) {
    if (copiers[copied].size() > most) continue;
    for (const int row : copiers[copied]) {
      links[row].push_back(copied);
      links[copied].push_back(row);
    }
  }
  std::vector<std::vector<int>> clusters = ClustersOf(links, rows.size());
  std::erase_if(clusters, [&](const std::vector<int>& members) {
    return std::ranges::any_of(
        members, [&](int member) { return copiers[member].size() > most; });
  });
  return clusters;
}

}  // namespace

absl::Status RowDivider::Follow(const Relative& original) {
  std::vector<data::Question> questions;
  for (const std::string& part : parts_) {
    earlier_[part] = original.quizzes.at(part);
    for (const score::QuizItem& item : earlier_[part])
      questions.push_back(QuestionOf(item, /*set_aside=*/true));
  }
  earlier_index_.emplace(questions);
  return text::ForEachRow(original.rows,
                          [&](const text::Row& row, std::string_view) {
                            earlier_training_.insert(HashOfAsking(row));
                            return absl::OkStatus();
                          });
}

void RowDivider::Add(const text::Row& row, std::string_view written) {
  if (row.is_document() && has_chats_) return;
  if (!row.is_document() && !std::exchange(has_chats_, true)) {
    pool_.clear();
    pool_bytes_ = rows_ = 0;
    greatest_hash_ = UINT64_MAX;
  }
  ++rows_;
  uint64_t hash = HashOfAsking(row);
  if (earlier_index_) {
    if (earlier_training_.contains(hash)) return;
    // The copies of earlier questions come first, so the pool has them all.
    hash = hash >> 1 |
           (earlier_index_->CopiedBy(row).empty() ? uint64_t{1} << 63 : 0);
  }
  if (hash > greatest_hash_) return;
  Candidate& candidate = pool_[hash];
  if (candidate.rows++ == 0 || written < candidate.written) {
    pool_bytes_ += written.size() - candidate.written.size();
    candidate.written = written;
  }
  while (pool_.size() > kPoolRows ||
         (pool_bytes_ > kPoolBytes && pool_.size() > kFewestInThePool)) {
    const auto last = pool_.extract(std::prev(pool_.end()));
    pool_bytes_ -= last.mapped().written.size();
    greatest_hash_ = last.key() - 1;
  }
}

absl::StatusOr<RowDivider::Choice> RowDivider::Choose(
    const score::Quiz& sample) const {
  const int64_t quota =
      std::clamp<int64_t>(std::llround(share_ * rows_ / kSplitOptions.size()),
                          kFewestInASplit, kMostInASplit);
  std::vector<text::Row> rows;
  std::vector<int64_t> sizes;
  for (const auto& [hash, candidate] : pool_) {
    ASSIGN_OR_RETURN(rows.emplace_back(), text::ParseRow(candidate.written));
    sizes.push_back(candidate.rows);
  }
  // One cluster must not be all of a split, unless the split is tiny.
  const int64_t largest = std::max<int64_t>(quota / 2, 1);
  std::vector<std::vector<int>> clusters =
      ClustersOfRows(sample, rows, std::max(largest, kSmallCluster));
  FactKeeper facts(sample, share_);
  Choice choice;
  std::vector<int64_t> filled(parts_.size());
  const auto fill = [&](int64_t goal, int64_t most, bool keep_facts) {
    for (std::vector<int>& members : clusters) {
      const size_t part = std::ranges::min_element(filled) - filled.begin();
      int64_t size = 0;
      for (const int member : members) size += sizes[member];
      if (filled[part] >= goal || size > most ||
          (keep_facts && !facts.Spare(members)))
        continue;
      filled[part] += size;
      std::ranges::copy(std::exchange(members, {}),
                        std::back_inserter(choice[parts_[part]]));
    }
  };
  if (rows_ > std::ssize(parts_) * quota) {
    fill(quota, std::min(largest, kSmallCluster), /*keep_facts=*/true);
    fill(quota, largest, /*keep_facts=*/true);
    fill(std::max(quota / 2, kFewestInASplit), largest, /*keep_facts=*/false);
  }
  if (std::ranges::all_of(parts_, [&](const std::string& part) {
        return std::ssize(choice[part]) >= kFewestInASplit;
      })) {
    return choice;
  }
  return BadInput("options.train has ", Count(rows_, "row"), " and ",
                  greatest_hash_ == UINT64_MAX ? "" : "over ",
                  Count(pool_.size(), "distinct prompt"),
                  ", too few or too alike to set questions aside from; add "
                  "rows, or name a file in options.questions");
}

absl::StatusOr<RowDivider::Choice> RowDivider::Keep(
    const score::Quiz& sample, const data::UsualSetting& usual) {
  for (auto& [option, quiz] : earlier_) Tidy(quiz, usual);
  const auto places = PlacesOf(sample, parts_, earlier_);
  std::map<Place, int> placed;
  for (int i = 0; i < std::ssize(sample); ++i) {
    if (places[i]) placed[*places[i]] = i;
  }
  Choice choice;
  for (const auto& [place, i] : placed) choice[place.first].push_back(i);
  if (choice.size() == parts_.size()) return choice;
  return BadInput(
      "options.train has none of the rows that the original set aside for one "
      "of its splits; "
      "`temper campaign create` sets aside new ones");
}

absl::Status RowDivider::Divide(const data::UsualSetting& usual,
                                Quizzes& quizzes) {
  score::Quiz sample;
  std::vector<size_t> lines;
  for (const auto& [hash, candidate] : pool_) {
    ASSIGN_OR_RETURN(const text::Row row, text::ParseRow(candidate.written));
    sample.push_back(score::ItemFrom(row));
    lines.push_back(std::hash<std::string_view>()(candidate.written));
  }
  Tidy(sample, usual);
  ASSIGN_OR_RETURN(const Choice choice,
                   earlier_index_ ? Keep(sample, usual) : Choose(sample));
  for (const auto& [option, members] : choice) {
    for (const int member : members) {
      quizzes[option].push_back(sample[member]);
      chosen_.insert(lines[member]);
    }
  }
  for (size_t i = 0; i < sample.size(); ++i) {
    if (!chosen_.contains(lines[i])) others_.push_back(std::move(sample[i]));
  }
  pool_.clear();
  return absl::OkStatus();
}

}  // namespace temper::splits
