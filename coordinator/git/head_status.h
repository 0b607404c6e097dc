// What GitHub is told of a head: no more than a viewer may see.
#pragma once

#include <string>

#include "coordinator/view/view.h"
#include "temper/v1/research.pb.h"

namespace temper::coordinator {

struct HeadStatus {
  // "pending", "success", "failure" or "error".
  std::string state;
  std::string description;
  std::string comment;  // Markdown, with users' text escaped.
};

// It leaves out rank and estimate, which every other PR's score would change.
HeadStatus StatusOfHead(const View& view, const v1::Head& head);

}  // namespace temper::coordinator
