// Checks all that a coordinator keeps in its home, whether or not it is
// running.
#pragma once

#include <string>
#include <vector>

#include "common/base/files.h"

namespace temper::coordinator {

struct Verification {
  int runs = 0;
  int weights_checked = 0;
  int weights_without_checksums = 0;
  int weights_absent = 0;  // Pruned, deleted, or left out of a backup.
  std::vector<std::string> damage;
};

// Reads the whole store and all the weights. Changes nothing.
Verification VerifyHome(const Path& home);

}  // namespace temper::coordinator
