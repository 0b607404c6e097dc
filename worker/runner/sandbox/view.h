// The files, devices and environment that a recipe's own trainer sees in its
// sandbox. docs/trainers.md describes them for its author.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "temper/v1/recipe.pb.h"
#include "temper/v1/resources.pb.h"

namespace temper::sandbox {

struct TrainerOrder {
  const v1::Sandbox& sandbox;
  const v1::Recipe& recipe;
  const google::protobuf::Map<std::string, std::string>& attachments;
  Path base_model;
  Path rows;
  v1::Machine gpus;  // Only the run's own.
  int threads = 1;
};

// Below the folder that LayOutSandbox fills, where the trainer leaves its
// weights.
inline constexpr std::string_view kOutputFolder = "out";

// Fills the new `folder`, and returns the command that runs the trainer there.
// FAILED_PRECONDITION if this machine lacks a working sandbox or the runtime.
absl::StatusOr<std::vector<std::string>> LayOutSandbox(
    const TrainerOrder& order, const Path& folder);

}  // namespace temper::sandbox
