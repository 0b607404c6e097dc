// What GitHub is told of a head: no more than a viewer may see.
#pragma once

#include <string>

#include "coordinator/view/view.h"
#include "temper/v1/research.pb.h"

namespace temper {

struct News {
  std::string
      state;  // A commit status's: "pending", "success", "failure" or "error".
  std::string description;
  std::string comment;  // Markdown, in which users' text stays text.
};

// It leaves out rank and estimate, which every other PR's score would change.
News NewsOf(const View& view, const v1::Head& head);

}  // namespace temper
