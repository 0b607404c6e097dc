#include "common/input/recipe_identity.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "common/digest.h"
#include "common/input/anchor.h"
#include "common/input/modules.h"
#include "common/input/task_options.h"
#include "common/json_file.h"
#include "common/sorted.h"
#include "common/text.h"

namespace temper {
namespace {

Json ModulesJson(const v1::Recipe& recipe) {
  if (recipe.has_lora() &&
      recipe.modules_size() ==
          std::ranges::count_if(AllModules(), IsProjection)) {
    return {"all"};
  }
  return GroupModules({recipe.modules().begin(), recipe.modules().end()});
}

Json AnchorJson(const v1::Anchor& anchor, const char* amount) {
  if (anchor.amount() == 0) return 0;
  if (!anchor.file().empty()) {
    return {{amount, anchor.amount()}, {"file", anchor.file()}};
  }
  Json json = {{amount, anchor.amount()}, {"max_tokens", anchor.max_tokens()}};
  for (const std::string& prompt : anchor.prompts()) {
    json["prompts"].push_back(prompt);
  }
  return json;
}

// A file and prompts count by their contents, and defaults not at all.
void SummariseAnchor(const std::string& key, const v1::Anchor& anchor,
                     std::map<std::string, std::string>& settings) {
  settings.erase(key);
  if (!anchor.file().empty()) {
    settings[key + ".file"] = "sha256 " + anchor.file_digest().substr(0, 16);
  }
  if (!anchor.prompts().empty()) {
    settings[key + ".prompts"] = absl::StrCat(
        anchor.prompts_size(), ", sha256 ",
        Sha256Hex(DumpJson(AnchorJson(anchor, "")["prompts"])).substr(0, 16));
  }
  if (anchor.max_tokens() == kDefaultReplyTokens) {
    settings.erase(key + ".max_tokens");
  }
  if (!anchor.forward()) settings.erase(key + ".direction");
}

// Files count by their contents, and words by where they part.
void SummariseTrainer(const v1::Trainer& trainer,
                      std::map<std::string, std::string>& settings) {
  settings["trainer.command"] =
      DumpJson(std::vector(trainer.command().begin(), trainer.command().end()));
  settings["trainer.files"] =
      absl::StrCat(trainer.files_size(), ", sha256 ",
                   Sha256Hex(DumpJson(Sorted(trainer.files()))).substr(0, 32));
}

void Flatten(const std::string& key, const Json& value,
             std::map<std::string, std::string>& settings) {
  if (value.is_object()) {
    for (const auto& [name, child] : value.items()) {
      Flatten(key.empty() ? name : absl::StrCat(key, ".", name), child,
              settings);
    }
  } else if (value.is_array()) {
    settings[key] =
        absl::StrJoin(value, ", ", [](std::string* out, const Json& item) {
          *out += item.is_string() ? item.get<std::string>() : DumpJson(item);
        });
  } else if (value.is_number()) {
    settings[key] = FormatNumber(value.get<double>());
  } else if (value.is_string() && !IsProse(key)) {
    settings[key] = value.get<std::string>();
  }
}

}  // namespace

bool IsProse(std::string_view key) {
  return key == "title" || key == "hypothesis" || key == "idea";
}

bool IsWholeSetting(std::string_view key) {
  return key == "steps" || key == "batch_size" || key == "lora.rank" ||
         key.ends_with(".max_tokens");
}

v1::Recipe DefaultRecipe() {
  v1::Recipe recipe;
  recipe.set_batch_size(16);
  recipe.mutable_modules()->Assign(AllModules().begin(), AllModules().end());
  recipe.set_optimizer("adamw");
  recipe.set_schedule("cosine");
  recipe.set_clip(1);
  (*recipe.mutable_format())["chat"] = 1;
  recipe.set_precision("master");
  return recipe;
}

Json RecipeToJson(const v1::Recipe& recipe) {
  Json json = {
      {"title", recipe.title()},
      {"hypothesis", recipe.hypothesis()},
      {"idea", recipe.idea()},
      {"lr", recipe.lr()},
      {"steps", recipe.steps()},
      {"batch_size", recipe.batch_size()},
      {"modules", ModulesJson(recipe)},
      {"layers",
       FormatLayers({recipe.layers().begin(), recipe.layers().end()})},
      {"lora", nullptr},
      {"optimizer", recipe.optimizer()},
      {"schedule", recipe.schedule()},
      {"warmup", recipe.warmup()},
      {"weight_decay", recipe.weight_decay()},
      {"clip", recipe.clip()},
      {"l2_sp", recipe.l2_sp()},
      {"format", Sorted(recipe.format())},
      {"precision", recipe.precision()},
      {"adamw_lr", recipe.adamw_lr() > 0 ? Json(recipe.adamw_lr()) : Json()},
      {"replay", AnchorJson(recipe.replay(), "share")},
      {"kl", AnchorJson(recipe.kl(), "weight")},
      {"eval_at",
       std::vector(recipe.eval_at().begin(), recipe.eval_at().end())},
      {"options", OptionsToJson(recipe.options())}};
  if (recipe.has_trainer()) {
    const auto& words = recipe.trainer().command();
    json["trainer"] = {{"command", std::vector(words.begin(), words.end())},
                       {"files", Json::array()}};
    for (const auto& [name, digest] : Sorted(recipe.trainer().files())) {
      json["trainer"]["files"].push_back(name);
    }
  }
  if (recipe.format_size() == 1) {
    json["format"] = recipe.format().begin()->first;
  }
  if (recipe.has_kl()) {
    json["kl"]["direction"] = recipe.kl().forward() ? "forward" : "reverse";
  }
  if (recipe.has_lora()) {
    json["lora"] = {{"rank", recipe.lora().rank()},
                    {"alpha", recipe.lora().alpha()},
                    {"dropout", recipe.lora().dropout()}};
  }
  return json;
}

std::map<std::string, std::string> RecipeSettings(const v1::Recipe& recipe) {
  std::map<std::string, std::string> settings;
  Flatten("", RecipeToJson(recipe), settings);
  SummariseAnchor("replay", recipe.replay(), settings);
  SummariseAnchor("kl", recipe.kl(), settings);
  if (recipe.has_trainer()) SummariseTrainer(recipe.trainer(), settings);
  return settings;
}

std::vector<SettingChange> Difference(const v1::Recipe& from,
                                      const v1::Recipe& to) {
  auto before = RecipeSettings(from);
  auto after = RecipeSettings(to);
  for (const auto& [key, value] : before) after.try_emplace(key);
  std::vector<SettingChange> changes;
  for (const auto& [key, value] : after) {
    if (before[key] != value) changes.push_back({key, before[key], value});
  }
  return changes;
}

std::map<std::string, std::string> ChangedSettings(const v1::Recipe& recipe) {
  std::map<std::string, std::string> settings = {{"steps", "0"}};
  for (const SettingChange& change : Difference(DefaultRecipe(), recipe)) {
    if (!change.to.empty()) settings[change.key] = change.to;
  }
  return settings;
}

std::string RecipeHash(const v1::Recipe& recipe) {
  auto defaults = RecipeSettings(DefaultRecipe());
  defaults["lora.alpha"] = FormatNumber(2.0 * recipe.lora().rank());
  defaults["lora.dropout"] = "0";
  std::string text;
  for (const auto& [key, value] : RecipeSettings(recipe)) {
    if (value != defaults[key]) absl::StrAppend(&text, key, "=", value, "\n");
  }
  return "r1-" + Sha256Hex(text).substr(0, 16);
}

}  // namespace temper
