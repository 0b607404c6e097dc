// A recipe's `trainer`: its own training code. docs/trainers.md is the
// reference.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/input/attachments.h"
#include "common/input/document.h"
#include "temper/v1/recipe.pb.h"
#include "temper/v1/resources.pb.h"

namespace temper {

// With null `attachments`, no file can be named.
absl::Status ReadTrainer(const Node& node, const v1::Campaign& campaign,
                         Attachments* attachments, v1::Recipe& recipe);

// The paths at which `node` may have files: its `files`, and the words of its
// `command`.
absl::StatusOr<std::vector<std::string>> NamedPaths(const Node& node);

// Whether the file `name` is a word of the command, or is among or below
// `files`.
bool IsMeantBy(const Node& node, const std::string& name);

// Hidden files and Python's caches, which a folder does not bring along.
bool IsLitter(const std::string& name);

// Whether `name` is a plain relative path that stays inside its folder.
bool StaysInside(const std::string& name);

absl::Status CheckTrainerSize(size_t files, size_t bytes);

}  // namespace temper
