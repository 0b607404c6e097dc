// Which point of a space to try next, and which was best. It keeps no state.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "client/plan/space.h"
#include "client/plan/surrogate.h"
#include "common/random.h"

namespace temper {

struct Choice {
  Point point;
  int near = -1;  // The trial that it builds on, if any.
  std::optional<Belief>
      belief;  // Of its merit. None while it is only spreading out.
};

// At first, points far from each other. Then the one that is expected to
// improve most on the best, allowing for noise and for what is pending. Nothing
// if `allowed`, which is asked about the best candidates first, takes none.
std::optional<Choice> ChooseNext(
    const Space& space, const std::vector<Trial>& trials,
    const std::vector<Point>& pending, Random& random,
    const std::function<bool(const Point&)>& allowed);

// The trial that is likeliest to be truly best, given its neighbours too.
Choice ChooseBest(const Space& space, const std::vector<Trial>& trials);

}  // namespace temper
