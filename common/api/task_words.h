// What a task calls the things that its runs are scored on.
#pragma once

#include <string_view>

#include "temper/v1/task.pb.h"

namespace temper::api {

// "questions" or "data" if a campaign brings a file for each split, so that its
// runs differ only in their training seed. Empty if the task draws topologies.
inline std::string_view DataNoun(const v1::TaskSpec& task) {
  for (const v1::OptionSpec& option : task.campaign_options()) {
    if (option.split() != v1::SPLIT_PUBLIC) continue;
    return option.name() == "questions" ? "questions" : "data";
  }
  return "";
}

}  // namespace temper::api
