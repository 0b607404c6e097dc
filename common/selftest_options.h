// What `temper selftest` passes on to `temper-runner selftest`.
#pragma once

#include <string>
#include <vector>

namespace temper {

struct SelfTestFlags {
  std::vector<std::string> only;  // Starts of checks' names. Empty for all.
  std::string out;                // A file for the JSON.
  std::string shape;              // Of the timed model: "14b", "small" or "".
};

}  // namespace temper
