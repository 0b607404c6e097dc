// What `temper selftest` passes on to `temper-runner selftest`.
#pragma once

#include <string>
#include <vector>

namespace temper::run {

struct SelfTestFlags {
  std::vector<std::string> only;  // Name prefixes. Empty for all.
  std::string out;                // A file for the JSON.
  std::string shape;              // Of the timed model: "14b", "small" or "".
};

}  // namespace temper::run
