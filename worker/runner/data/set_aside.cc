#include "worker/runner/data/set_aside.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "worker/runner/data/corrections.h"
#include "worker/runner/data/near_repeats.h"

namespace temper::data {
namespace {

constexpr size_t kPoolSize = 6000;
constexpr int kFewestInASplit = 2;
// A shorter opening, such as "Hi", says too little of what is asked.
constexpr size_t kOpeningBytes = 20;

// For each key, the lowest index that a chain of near keys leads to.
std::vector<int> ClustersOf(const std::vector<std::string>& keys,
                            NearIndex index) {
  std::vector<int> clusters(keys.size(), -1);
  for (int first = 0; first < std::ssize(keys); ++first) {
    if (clusters[first] >= 0) continue;
    clusters[first] = first;
    index.Remove(first);
    for (std::vector<int> open = {first}; !open.empty();) {
      const std::vector<int> near = index.Near(keys[open.back()]);
      open.pop_back();
      for (const int other : near) {
        clusters[other] = first;
        index.Remove(other);
        open.push_back(other);
      }
    }
  }
  return clusters;
}

}  // namespace

std::vector<std::string> PromptKeys(const text::Row& row) {
  const std::vector<text::Message> turns = row.Turns();
  std::vector<std::string> keys(1);
  for (const text::Message& turn : turns) {
    if (turn.role != "user") continue;
    if (keys[0].size() < kOpeningBytes) {
      absl::StrAppend(keys.data(), turn.content, "\n");
    } else if (turn.content.size() >= kOpeningBytes) {
      keys.push_back(turn.content);
    }
  }
  if (keys[0].empty()) keys[0] = turns.back().content;
  for (std::string& key : keys) key = RepeatKey(key);
  return keys;
}

void SetAside::Add(const std::string& key) {
  ++rows_;
  Candidate& candidate = pool_[StableHash(key)];
  if (candidate.rows++ == 0) candidate.key = key;
  if (pool_.size() <= kPoolSize) return;
  pool_.erase(std::prev(pool_.end()));
  has_all_keys_ = false;
}

// Returns whether every split got most of its quota of rows.
absl::StatusOr<bool> SetAside::Try(int64_t quota, bool discount_common,
                                   const Replay& replay) {
  std::vector<std::string> keys;
  std::vector<uint64_t> hashes;
  for (const auto& [hash, candidate] : pool_) {
    hashes.push_back(hash);
    keys.push_back(candidate.key);
  }
  NearIndex index(keys, discount_common);
  const std::vector<int> cluster_of = ClustersOf(keys, index);
  std::map<int, std::vector<int>> clusters;
  for (int i = 0; i < std::ssize(keys); ++i) {
    clusters[cluster_of[i]].push_back(i);
  }
  // A cluster stays in training if a row outside it asks nearly the same: one
  // that is beyond the pool, or in a later turn.
  RETURN_IF_ERROR(replay([&](const std::vector<std::string>& asked) {
    if (clusters.empty()) return;
    const uint64_t hash = StableHash(asked[0]);
    const int own = pool_.contains(hash)
                        ? cluster_of[std::ranges::lower_bound(hashes, hash) -
                                     hashes.begin()]
                        : -1;
    for (size_t i = own < 0 ? 0 : 1; i < asked.size(); ++i) {
      for (const int near : index.Near(asked[i])) {
        if (cluster_of[near] == own) continue;
        for (const int member : clusters[cluster_of[near]]) {
          index.Remove(member);
        }
        clusters.erase(cluster_of[near]);
      }
    }
  }));
  splits_.clear();
  std::array<int64_t, kSplits> rows{};
  std::array<int, kSplits> distinct{};
  for (const auto& [first, members] : clusters) {
    int64_t size = 0;
    for (const int i : members) size += pool_.at(hashes[i]).rows;
    const int split = std::ranges::min_element(rows) - rows.begin();
    // One cluster must not be all of a split, unless the split is tiny.
    if (size > std::max<int64_t>(quota / 2, 1) || rows[split] >= quota) {
      continue;
    }
    rows[split] += size;
    distinct[split] += std::ssize(members);
    for (const int i : members) splits_[hashes[i]] = split;
  }
  if (std::ranges::min(distinct) < kFewestInASplit) splits_.clear();
  return !splits_.empty() && 2 * std::ranges::min(rows) > quota;
}

absl::Status SetAside::Choose(double share, const Replay& replay) {
  const int64_t quota = std::clamp<int64_t>(
      std::llround(share * rows_ / kSplits), kFewestInASplit, kMostInASplit);
  // Prompts that fill in one form are all near each other, until the form's own
  // words are discounted.
  for (const bool discount_common : {false, true}) {
    if (rows_ <= kSplits * quota) break;
    ASSIGN_OR_RETURN(const bool enough, Try(quota, discount_common, replay));
    if (enough) break;
  }
  if (!splits_.empty()) return absl::OkStatus();
  return BadInput("options.train has ", Count(rows_, "row"), " and ",
                  has_all_keys_ ? "" : "over ", pool_.size(),
                  " distinct prompts, too few or too alike to set questions "
                  "aside from; add rows, or name a file in options.questions");
}

absl::Status SetAside::Keep(const std::map<std::string, int>& earlier,
                            const absl::flat_hash_set<uint64_t>& trained,
                            const Replay& replay) {
  std::vector<std::string> keys;
  for (const auto& [key, split] : earlier) {
    keys.push_back(key);
    splits_[StableHash(key)] = split;
  }
  const NearIndex index(keys, /*discount_common=*/true);
  std::set<std::string> gone(keys.begin(), keys.end());
  std::set<std::string> added;
  RETURN_IF_ERROR(replay([&](const std::vector<std::string>& asked) {
    const uint64_t hash = StableHash(asked[0]);
    gone.erase(asked[0]);
    if (splits_.contains(hash) || trained.contains(hash)) return;
    if (added.size() <= kPoolSize) added.insert(asked[0]);
    // Of several, the most secret.
    for (const int near : index.Near(asked[0])) {
      splits_[hash] = std::max(splits_[hash], earlier.at(keys[near]));
    }
  }));
  const std::vector<std::string> from(gone.begin(), gone.end());
  const std::vector<std::string> to(added.begin(), added.end());
  for (const auto& [own, was] : PairCorrections(to, from)) {
    splits_[StableHash(to[own])] = earlier.at(from[was]);
  }
  return absl::OkStatus();
}

std::optional<int> SetAside::SplitOf(std::string_view key) const {
  const auto found = splits_.find(StableHash(key));
  return found == splits_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace temper::data
