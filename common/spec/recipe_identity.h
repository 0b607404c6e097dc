// A recipe's settings, key by key, and the hash computed from them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "nlohmann/json_fwd.hpp"
#include "temper/v1/recipe.pb.h"
#include "temper/v1/run.pb.h"

namespace temper::spec {

// Changes whenever the same recipe and seeds would give other weights.
inline constexpr int kTrainerVersion = 2;

// Whether a run's weights are what training would give now. A recipe's own
// trainer has no version.
inline bool IsOfThisTrainer(const v1::Outcome& outcome) {
  return outcome.trainer_version() == 0 ||
         outcome.trainer_version() == kTrainerVersion;
}

// Every key at its default. A recipe's identity rests on these never changing.
v1::Recipe DefaultRecipe();

// Whether `key` is descriptive text, such as the title, which is not hashed.
bool IsProse(std::string_view key);

// Whether the dotted `key`, if it is not a task's option, takes whole numbers.
bool IsWholeSetting(std::string_view key);

// Every key, as a recipe file that reads back as `recipe`.
nlohmann::ordered_json RecipeToJson(const v1::Recipe& recipe);

// Every key but prose, dotted, with its value as a user would write it.
std::map<std::string, std::string> RecipeSettings(const v1::Recipe& recipe);

// Those by which recipes are alike: without keys that do not affect training,
// or that only repeat what another says.
std::map<std::string, std::string> TrainingSettings(const v1::Recipe& recipe);

// Whether it brings its own transcripts or prompts.
bool BringsOwnText(const v1::Recipe& recipe);

// Whether it could have been aimed at the public problem, so that its public
// score is no evidence of its held-out one.
inline bool CanAimAtPublic(const v1::Recipe& recipe) {
  return recipe.has_trainer() || BringsOwnText(recipe);
}

struct SettingChange {
  std::string key;
  std::string from;  // Empty where a recipe has no such setting.
  std::string to;
};

// The settings in which `to` differs from `from`.
std::vector<SettingChange> Difference(const v1::Recipe& from,
                                      const v1::Recipe& to);

// Those that differ from their defaults, and `steps`.
std::map<std::string, std::string> ChangedSettings(const v1::Recipe& recipe);

// "r1-" and 64 bits of the SHA-256 of the settings that differ from their
// defaults. A key added later leaves existing hashes as they are.
std::string RecipeHash(const v1::Recipe& recipe);

}  // namespace temper::spec
