// Looks for damage in all that this machine keeps for Temper.
#pragma once

#include <string>
#include <vector>

namespace temper::client {

struct VerifiedPart {
  const char* name;
  std::string summary;              // What was checked.
  std::vector<std::string> damage;  // Each with its remedy.
};

// Reads every file of TEMPER_HOME and TEMPER_CACHE that has a checksum. Changes
// nothing, and may run beside a coordinator and workers.
std::vector<VerifiedPart> VerifyThisMachine();

}  // namespace temper::client
