// A recipe's `trainer`: its own training code. docs/recipes.md is the
// reference.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/formats/document.h"
#include "common/formats/values.h"
#include "common/spec/attachments.h"
#include "common/spec/key_type.h"
#include "temper/v1/recipe.pb.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

KeyType TrainerKey(const std::string& name);

// Check the keys `command` and `files` of `node`, which must outlive them.
std::vector<formats::Field> ProgramFields(const formats::Node& node);

// Reads those keys, once they are checked. A campaign's evaluator has them too.
absl::Status ReadProgram(const formats::Node& node, Attachments* attachments,
                         v1::Trainer& trainer);

// The paths at which `node` may have files: its `files`, and the words of its
// `command`.
absl::StatusOr<std::vector<std::string>> NamedPaths(const formats::Node& node);

// Whether the file `name` is a word of the command, or is among or below
// `files`.
bool IsMeantBy(const formats::Node& node, const std::string& name);

// Hidden files and Python's caches, which are skipped when attaching a folder.
bool IsHiddenOrCache(const std::string& name);

// Whether `name` is a plain relative path that stays inside its folder.
bool StaysInside(const std::string& name);

absl::Status CheckTrainerSize(size_t files, size_t bytes);

}  // namespace temper::spec
