// A recipe's `modules` and `layers`: which weights train.
#pragma once

#include <string>
#include <vector>

#include "common/formats/document.h"

namespace temper::spec {

// Every name that a canonical recipe's `modules` can hold, in its order.
const std::vector<std::string>& AllModules();

bool IsProjection(std::string_view module);

// Expands `all`, `attention` and `mlp` into names from AllModules.
absl::StatusOr<std::vector<std::string>> ReadModules(const formats::Node& node);

// The shortest list that ReadModules expands to `modules`.
std::vector<std::string> GroupModules(std::vector<std::string> modules);

// Reads "0-3,40-47", a number or a list of either. Ascending; empty for `all`.
// `layer_count` is the model's, or 0 if it is not known.
absl::StatusOr<std::vector<int>> ReadLayers(const formats::Node& node,
                                            int layer_count);

// "0-3,40-47", or "all" for an empty list.
std::string FormatLayers(const std::vector<int>& layers);

}  // namespace temper::spec
