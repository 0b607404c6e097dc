// The system prompt, tools and thinking that a user's chats mostly have.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "worker/runner/text/row.h"

namespace temper::data {

// The commonest of many texts, of which it keeps only that one.
class Commonest {
 public:
  void Add(std::string_view text);

  // Empty unless a tenth of the texts are that one, and it is not a lone one
  // among others: the rest are then each a part of their own question.
  std::string text() const;
  // How many are something else, and not empty.
  int64_t others() const;
  int64_t empty() const { return empty_; }
  int64_t total() const { return total_; }

 private:
  absl::flat_hash_map<size_t, int> counts_;
  std::string text_;
  int most_ = 0;
  int64_t empty_ = 0;
  int64_t total_ = 0;
};

struct UsualSetting {
  void Add(const text::Row& row);
  bool thinks() const { return 2 * with_reasoning > system.total(); }

  Commonest system;
  Commonest tools;
  int64_t with_reasoning = 0;
};

bool HasReasoning(const text::Message& turn);

}  // namespace temper::data
