#include "worker/runner/splits/row_divider.h"

#include <cmath>

#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/runner/splits/fact_keeper.h"
#include "worker/runner/text/row_file.h"

namespace temper::splits {
namespace {

constexpr int64_t kFewestInASplit = 2;
constexpr int64_t kSmallCluster = 10;

// Leaves out a question that many rows have without being it, as an example in
// their system prompt: they would all have to go with it.
std::vector<std::vector<int>> ClustersOfRows(const score::Quiz& sample,
                                             const std::vector<text::Row>& rows,
                                             size_t most) {
  std::vector<data::Question> questions;
  for (const score::QuizItem& item : sample) {
    questions.push_back(QuestionOf(item, /*set_aside=*/true));
  }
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
    for (const score::QuizItem& item : earlier_[part]) {
      questions.push_back(QuestionOf(item, /*set_aside=*/true));
    }
  }
  earlier_index_.emplace(questions);
  return text::ForEachRow(original.rows,
                          [&](const text::Row& row, std::string_view) {
                            earlier_training_.insert(HashOfAsking(row));
                            return absl::OkStatus();
                          });
}

void RowDivider::Add(const text::Row& row, std::string_view written) {
  const uint64_t hash = HashOfAsking(row);
  sample_.Add(row, written, hash);
  if (!earlier_index_ || earlier_training_.contains(hash)) return;
  // The copies of earlier questions come first, so the sample has them all.
  newcomers_.Add(
      row, written,
      hash >> 1 |
          (earlier_index_->CopiedBy(row).empty() ? uint64_t{1} << 63 : 0));
}

absl::StatusOr<RowDivider::Choice> RowDivider::Choose(
    const score::Quiz& sample) const {
  const int64_t quota = std::clamp<int64_t>(
      std::llround(share_ * sample_.rows() / kSplitOptions.size()),
      kFewestInASplit, kMostInASplit);
  std::vector<text::Row> rows;
  std::vector<int64_t> sizes;
  for (const auto& [hash, candidate] : sample_.members()) {
    ASSIGN_OR_RETURN(rows.emplace_back(), text::ParseRow(candidate.written));
    sizes.push_back(candidate.rows);
  }
  // One cluster must not be all of a split, unless the split is tiny.
  const int64_t largest = std::max<int64_t>(quota / 2, 1);
  std::vector<std::vector<int>> clusters =
      ClustersOfRows(sample, rows, std::max(largest, kSmallCluster));
  FactKeeper facts(sample, clusters, share_);
  Choice choice;
  std::vector<int64_t> filled(parts_.size());
  const auto fill = [&](int64_t goal, int64_t most, bool keep_facts) {
    for (std::vector<int>& members : clusters) {
      const size_t part = std::ranges::min_element(filled) - filled.begin();
      int64_t size = 0;
      for (const int member : members) size += sizes[member];
      if (filled[part] >= goal || size == 0 || size > most ||
          (keep_facts && !facts.Spare(&members - clusters.data()))) {
        continue;
      }
      filled[part] += size;
      std::ranges::copy(std::exchange(members, {}),
                        std::back_inserter(choice[parts_[part]]));
    }
  };
  if (sample_.rows() > std::ssize(parts_) * quota) {
    fill(quota, std::min(largest, kSmallCluster), /*keep_facts=*/true);
    fill(quota, largest, /*keep_facts=*/true);
    fill(std::max(quota / 2, kFewestInASplit), largest, /*keep_facts=*/false);
  }
  if (std::ranges::all_of(parts_, [&](const std::string& part) {
        return std::ssize(choice[part]) >= kFewestInASplit;
      })) {
    return choice;
  }
  return BadInput("options.train has ", Count(sample_.rows(), "row"), " and ",
                  sample_.has_all() ? "" : "over ",
                  Count(sample.size(), "distinct prompt"),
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
  if (parts_.empty()) return absl::OkStatus();
  const RowSample& rows = earlier_index_ ? newcomers_ : sample_;
  ASSIGN_OR_RETURN(const score::Quiz sample, rows.Questions(usual));
  std::vector<size_t> lines;
  for (const auto& [hash, member] : rows.members()) {
    lines.push_back(std::hash<std::string_view>()(member.written));
  }
  ASSIGN_OR_RETURN(const Choice choice,
                   earlier_index_ ? Keep(sample, usual) : Choose(sample));
  for (const auto& [option, members] : choice) {
    for (const int member : members) {
      quizzes[option].push_back(sample[member]);
      chosen_.insert(lines[member]);
    }
  }

  return absl::OkStatus();
}

}  // namespace temper::splits
