// The files, devices and environment that a program sees in its sandbox.
// docs/recipes.md describes them for its author.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/files.h"
#include "temper/v1/resources.pb.h"

namespace temper::sandbox {

// A file in /input, with a variable that names it.
struct Input {
  std::string variable;
  std::string name;
  Path file;  // If empty, it has `text`.
  std::string text;
};

struct Order {
  const v1::Sandbox& sandbox;
  std::vector<std::string> command;
  std::map<std::string, std::string> code;  // By relative path.
  std::vector<Input> inputs;
  Path model;        // Empty for none.
  v1::Machine gpus;  // Only the run's own.
  int threads = 1;
};

// Below the folder that LayOutSandbox fills, where the program leaves its
// output.
inline constexpr std::string_view kOutputFolder = "out";

// Fills the new `folder`, and returns the command that runs the program there.
// FAILED_PRECONDITION if this machine lacks a working sandbox or the runtime.
absl::StatusOr<std::vector<std::string>> LayOutSandbox(const Order& order,
                                                       const Path& folder);

}  // namespace temper::sandbox
