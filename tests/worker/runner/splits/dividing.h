// Dividing rows and questions as a campaign would, with no model.
#pragma once

#include <string>
#include <vector>

#include "common/base/random.h"
#include "tests/support/testing.h"
#include "worker/runner/splits/division.h"

namespace temper::splits {

using Rows = std::vector<text::Row>;

// Words of five random letters, with spaces between them.
std::string Babble(Random& random, int words);

// The user's turn first.
text::Row ChatOf(const std::vector<std::string>& turns);

struct Divided {
  Splits splits;
  Rows trained;
  Rows withheld;
  Relative relative;  // As a clone would get it.
};

class Divider {
 public:
  // With no `questions` in `material`, some are set aside.
  absl::StatusOr<Divided> Divide(const Rows& rows, Material material = {});

 private:
  TempFolder folder_;
  int count_ = 0;
};

}  // namespace temper::splits
