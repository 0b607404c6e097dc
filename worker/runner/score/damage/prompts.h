// The damage suite's prompts, and drawing a split's share of them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "temper/v1/task.pb.h"

namespace temper::score::damage {

struct Prompt {
  // Nothing unless it has answers or a pattern.
  std::optional<bool> IsRight(const std::string& reply) const;

  std::string area;
  std::vector<std::string> turns;  // The user's and the assistant's, in turn.
  std::vector<std::string> answers;
  std::string pattern;
};

using Pool = std::map<std::string, std::vector<Prompt>>;  // By area.

const Pool& BuiltInPool();

// Replaces each area of `pool` that the file has. INVALID_ARGUMENT names the
// line.
absl::Status ReadPool(const v1::InputFile& file, Pool& pool);

struct Draw {
  std::vector<std::string> areas;
  int count = 0;  // From each.
  std::optional<uint64_t> secret_seed;
};

// The public prompts are always the same. A secret split draws from the rest of
// each area, or from all of an area of `secret`. INVALID_ARGUMENT if there are
// too few.
absl::StatusOr<std::vector<Prompt>> DrawPrompts(const Pool& pool,
                                                const Pool& secret,
                                                const Draw& draw);

}  // namespace temper::score::damage
