#include "common/spec/recipe_file.h"

#include "absl/strings/str_split.h"
#include "common/base/json_file.h"
#include "common/base/text.h"
#include "common/formats/values.h"
#include "common/spec/epochs.h"
#include "common/spec/foreign_keys.h"
#include "common/spec/recipe_identity.h"
#include "common/spec/recipe_keys.h"
#include "common/spec/recipe_rules.h"

namespace temper::spec {
namespace {

using v1::Recipe;

// Setting a key that the task ignores would give a new hash to the
// same training.
absl::Status RefuseUnusedKeys(const formats::Node& root, const Recipe& recipe,
                              const v1::TaskSpec& task) {
  if (task.unused_keys().empty()) return absl::OkStatus();
  const Json written = RecipeToJson(recipe);
  const Json defaults = RecipeToJson(DefaultRecipe());
  for (const std::string& key : task.unused_keys()) {
    if (const formats::Node* node = root.Find(key);
        node != nullptr && Member(written, key) != Member(defaults, key)) {
      return node->Error("means nothing to the task ", task.name(),
                         "; remove the key");
    }
  }
  return absl::OkStatus();
}

absl::Status ApplyOverride(std::string_view assignment, formats::Node& root) {
  const std::string where = "--set " + Shorten(Printable(assignment), 40);
  const std::vector<std::string> parts =
      absl::StrSplit(assignment, absl::MaxSplits('=', 1));
  if (parts.size() != 2 || parts[0].empty()) {
    return BadInput(where, ": expected KEY=VALUE, such as lora.rank=8");
  }
  // A length on the command line replaces the file's, in either unit.
  if (const std::string key = formats::KeyName(parts[0]);
      (key == "steps" || key == "epochs") && parts[1] != "null") {
    RETURN_IF_ERROR(formats::SetPath(root, key == "steps" ? "epochs" : "steps",
                                     "null", where));
  }
  // Prose is taken as typed, colons and all.
  const formats::Node text{.kind = formats::Node::Kind::kScalar,
                           .text = PrintableLines(parts[1])};
  return formats::SetPath(
      root, parts[0],
      IsProse(formats::KeyName(parts[0])) ? formats::ToYaml(text) : parts[1],
      where);
}

absl::StatusOr<formats::Node> ReadWithOverrides(
    const v1::InputFile& file, const std::vector<std::string>& overrides) {
  ASSIGN_OR_RETURN(formats::Node root,
                   formats::ParseDocument(Shorten(Printable(file.name()), 200),
                                          file.content()));
  if (overrides.size() > 100) return BadInput("the limit is 100 --set flags");
  for (const std::string& assignment : overrides) {
    RETURN_IF_ERROR(ApplyOverride(assignment, root));
  }
  return root;
}

// Adds the campaign's fixed keys to `root`, refusing any that it sets
// otherwise.
absl::Status ApplyFixed(const v1::Campaign& campaign, Attachments* attachments,
                        formats::Node& root) {
  if (campaign.fixed().empty()) return absl::OkStatus();
  const std::string where = "campaign " + campaign.name();
  const formats::Node written = root;
  for (const auto& [path, value] : campaign.fixed()) {
    RETURN_IF_ERROR(formats::SetPath(root, path, value, where));
  }
  ASSIGN_OR_RETURN(const Recipe wanted,
                   ReadRecipeKeys(root, campaign, attachments));
  for (const auto& [path, value] : campaign.fixed()) {
    const formats::Node* own = written.FindPath(path);
    if (own == nullptr || own->kind == formats::Node::Kind::kNull) continue;
    formats::Node changed = root;
    RETURN_IF_ERROR(
        formats::SetPath(changed, path, formats::ToYaml(*own), own->where));
    ASSIGN_OR_RETURN(const Recipe asked,
                     ReadRecipeKeys(changed, campaign, attachments));
    if (RecipeHash(asked) != RecipeHash(wanted)) {
      return own->Error(where, " fixes ", path, " at ", value,
                        "; remove the key");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Recipe> ReadRecipeKeys(const formats::Node& root,
                                      const v1::Campaign& campaign,
                                      Attachments* attachments) {
  RETURN_IF_ERROR(RefuseForeignKeys(root));
  Recipe r = DefaultRecipe();
  std::vector<formats::Field> fields;
  for (const RecipeKey& key : RecipeKeys()) {
    fields.push_back({key.name, [&](const formats::Node& node) {
                        return key.type.read({node, campaign, attachments}, r);
                      }});
  }
  RETURN_IF_ERROR(formats::ReadFields(root, fields));
  RETURN_IF_ERROR(RefuseUnusedKeys(root, r, campaign.task()));
  return r;
}

absl::StatusOr<Recipe> ParseRecipe(const v1::InputFile& file,
                                   const std::vector<std::string>& overrides,
                                   const v1::Campaign& campaign,
                                   Attachments* attachments) {
  ASSIGN_OR_RETURN(formats::Node root, ReadWithOverrides(file, overrides));
  RETURN_IF_ERROR(ApplyFixed(campaign, attachments, root));
  ASSIGN_OR_RETURN(Recipe recipe, ReadRecipeKeys(root, campaign, attachments));
  RETURN_IF_ERROR(ResolveEpochs(root, campaign, recipe));
  RETURN_IF_ERROR(CheckRecipeRules(root, recipe, campaign));
  if (recipe.adamw_lr() == recipe.lr()) recipe.clear_adamw_lr();
  if (recipe.title().empty()) {
    recipe.set_title(Path(root.where).stem().string());
  }
  return recipe;
}

absl::StatusOr<Attachments> GatherAttachments(
    const v1::InputFile& file, const std::vector<std::string>& overrides,
    const FileSource& source) {
  ASSIGN_OR_RETURN(const formats::Node root,
                   ReadWithOverrides(file, overrides));
  return GatherFiles(root, Path(file.name()).parent_path(), source);
}

}  // namespace temper::spec
