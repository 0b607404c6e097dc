// The conditions of a sweep.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "temper/v1/study.pb.h"

namespace temper::client {

struct Design {
  // Each is KEY=A,B,C or, for a random sample, KEY=LOW..HIGH. A range whose
  // ends differ tenfold is sampled log-uniformly.
  std::vector<std::string> vary;
  int random = 0;  // How many to draw. 0 for every combination.
  bool factorial = false;
  uint64_t seed = 0;
};

// A study without its name, campaign or PRs. A grid's last factor changes
// fastest.
absl::StatusOr<v1::Study> LayOut(const Design& design);

}  // namespace temper::client
