#include "common/input/recipe_file.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/fit/weight_list.h"
#include "common/input/anchor.h"
#include "common/input/fields.h"
#include "common/input/modules.h"
#include "common/input/recipe_identity.h"
#include "common/input/task_options.h"
#include "common/input/trainer.h"
#include "common/json_file.h"
#include "common/lever.h"
#include "common/limits.h"
#include "common/text.h"

namespace temper {
namespace {

using v1::Recipe;

// Within float's range, so that a wild value diverges instead of throwing.
constexpr double kHuge = 1e30;

// Keys that deserve a better answer than "unknown".
absl::Status RefuseForeignKeys(const Node& root) {
  static const auto* const elsewhere = new std::map<std::string, const char*>{
      {"learning_rate", "lr"},    {"max_steps", "steps"},
      {"num_steps", "steps"},     {"epochs", "steps"},
      {"batch", "batch_size"},    {"warmup_ratio", "warmup"},
      {"warmup_steps", "warmup"}, {"max_grad_norm", "clip"},
      {"scheduler", "schedule"},  {"target_modules", "modules"},
      {"name", "title"},          {"description", "hypothesis"}};
  for (const Node& entry : root.children) {
    const std::string key = KeyName(entry.key);
    if (const auto found = elsewhere->find(key); found != elsewhere->end()) {
      return BadInput(entry.where, ": unknown key '", entry.key,
                      "'; did you mean '", found->second, "'?");
    }
    for (const char* word : {"model", "seed", "eval", "task", "split", "panel",
                             "score", "topology"}) {
      if (key == "eval_at" || !absl::StrContains(key, word)) continue;
      return entry.Error(
          "a recipe cannot set this; the campaign owns the model, the seeds "
          "and the evaluation, so that scores compare. Remove the key");
    }
  }
  return absl::OkStatus();
}

// They would make a new recipe that trains just as an old one does.
absl::Status RefuseUnusedKeys(const Node& root, const Recipe& recipe,
                              const v1::TaskSpec& task) {
  if (task.unused_keys().empty()) return absl::OkStatus();
  const Json written = RecipeToJson(recipe);
  const Json defaults = RecipeToJson(DefaultRecipe());
  for (const std::string& key : task.unused_keys()) {
    if (const Node* node = root.Find(key);
        node != nullptr && Member(written, key) != Member(defaults, key)) {
      return node->Error("means nothing to the task ", task.name(),
                         "; remove the key");
    }
  }
  return absl::OkStatus();
}

absl::Status ReadLora(const Node& node, Recipe& recipe) {
  if (KeyName(node.text) == "none" || KeyName(node.text) == "false") {
    return absl::OkStatus();
  }
  v1::Lora& lora = *recipe.mutable_lora();
  lora.set_alpha(-1);
  RETURN_IF_ERROR(ReadFields(
      node, {IntegerField("rank", lora, &v1::Lora::set_rank, 1, 4096),
             NumberField("alpha", lora, &v1::Lora::set_alpha, 1e6),
             NumberField("dropout", lora, &v1::Lora::set_dropout, 0.99)}));
  if (lora.alpha() == 0) return node.Find("alpha")->Error("must be above 0");
  if (lora.alpha() < 0) lora.set_alpha(2.0 * lora.rank());
  // Only projections take adapters, so naming anything else changes nothing.
  auto& modules = *recipe.mutable_modules();
  modules.erase(
      std::ranges::remove_if(modules, std::not_fn(IsProjection)).begin(),
      modules.end());
  if (modules.empty()) {
    return node.Error(
        "adapts projections, and `modules` names none; add "
        "attention or mlp to it");
  }
  return absl::OkStatus();
}

absl::Status ReadFormat(const Node& node, Recipe& recipe) {
  const std::vector<std::string> formats = {"chat", "plain", "documents"};
  std::map<std::string, double> shares;
  if (node.kind == Node::Kind::kMap) {
    std::vector<Field> fields(formats.size());
    std::ranges::transform(formats, fields.begin(), [&](const auto& name) {
      return Field{name, [&](const Node& n) {
                     return Then(ReadNumber(n, 0, 1e6),
                                 [&](double x) { shares[name] = x; });
                   }};
    });
    RETURN_IF_ERROR(ReadFields(node, fields));
  } else {
    ASSIGN_OR_RETURN(const std::string name, ReadChoice(node, formats));
    shares[name] = 1;
  }
  double total = 0;
  for (const auto& [name, share] : shares) total += share;
  if (total == 0) return node.Error("give some format a share above 0");
  recipe.clear_format();
  for (const auto& [name, share] : shares) {
    // Rounded, so that 7 to 3 and 0.7 to 0.3 are one recipe.
    const double rounded = std::round(share / total * 1e9) / 1e9;
    if (rounded > 0) (*recipe.mutable_format())[name] = rounded;
  }
  return absl::OkStatus();
}

absl::Status ReadEvalAt(const Node& node, Recipe& recipe) {
  constexpr size_t kMaxPoints = 20;
  if (node.kind == Node::Kind::kList && node.children.empty()) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<Node> items, ReadItems(node));
  std::set<int> steps;
  for (const Node& item : items) {
    ASSIGN_OR_RETURN(const int step, ReadInteger(item, 0, 1'000'000));
    // In a list, 1,500 is two steps.
    if (!steps.empty() && step <= *steps.rbegin()) {
      return item.Error("steps must rise, and have no thousands separators");
    }
    if (item.text.size() == 3 && item.text[0] == '0') {
      return item.Error("write steps without thousands separators");
    }
    steps.insert(step);
  }
  if (steps.size() > kMaxPoints) {
    return node.Error("the limit is ", kMaxPoints, " steps");
  }
  recipe.mutable_eval_at()->Assign(steps.begin(), steps.end());
  return absl::OkStatus();
}

// What is missing, and what makes no sense together.
absl::Status CheckWhole(const Node& root, const Recipe& recipe) {
  if (!recipe.has_trainer()) {
    RETURN_IF_ERROR(RequireField(root, "steps", "500"));
  } else if (recipe.has_replay() || recipe.has_kl() ||
             !recipe.eval_at().empty()) {
    return root.Find("trainer")->Error(
        "replaces Temper's loop, which is what does replay, kl and eval_at; "
        "remove those");
  }
  if (recipe.steps() > 0 && !recipe.has_trainer()) {
    RETURN_IF_ERROR(RequireField(root, "lr", "1e-4"));
    if (recipe.lr() == 0) {
      return root.Find("lr")->Error(
          "must be above 0; `steps: 0` scores the untouched model");
    }
  }
  if (recipe.has_lora()) {
    RETURN_IF_ERROR(RequireField(*root.Find("lora"), "rank", "16"));
  }
  if (!recipe.eval_at().empty() &&
      *recipe.eval_at().rbegin() > recipe.steps()) {
    return root.Find("eval_at")->Error("step ", *recipe.eval_at().rbegin(),
                                       " is past the last, ", recipe.steps());
  }
  const bool muon = recipe.optimizer() == "muon";
  if (muon && std::ranges::none_of(recipe.modules(), IsProjection)) {
    return root.Find("optimizer")
        ->Error("muon updates projections, and `modules` names none");
  }
  if (recipe.optimizer() == "riemannion" && !recipe.has_lora()) {
    return root.Find("optimizer")
        ->Error("riemannion trains adapters; add `lora: {rank: 16}`");
  }
  const Node* own_rate = root.Find("adamw_lr");
  if (own_rate == nullptr || own_rate->kind == Node::Kind::kNull) {
    return absl::OkStatus();
  }
  if (!muon || recipe.has_lora()) {
    return own_rate->Error("is for the tensors that Muon leaves to AdamW, and ",
                           muon ? "LoRA has none" : "the optimizer is not muon",
                           "; remove the key");
  }
  return recipe.adamw_lr() > 0 ? absl::OkStatus()
                               : own_rate->Error("must be above 0");
}

absl::Status CheckRank(const Node& root, const Recipe& recipe,
                       const v1::DecoderShape& shape) {
  if (recipe.optimizer() != "riemannion") return absl::OkStatus();
  for (const WeightInfo& weight : ListWeights(shape)) {
    const int64_t most = std::ranges::min(weight.shape);
    if (IsTrained(recipe, shape, weight) && recipe.lora().rank() > most) {
      return root.FindPath("lora.rank")
          ->Error("riemannion keeps the rank exact, and this model's ",
                  weight.module, " has at most ", most);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckReplacement(const Node& root, const Recipe& recipe,
                              const v1::Campaign& campaign) {
  const std::string& option = campaign.task().replaced_option();
  if (option.empty()) return absl::OkStatus();
  const int64_t count = Lever(campaign.task(), recipe, option).integer();
  const int64_t layers = campaign.model().shape().layers();
  if (const Node* node = root.FindPath("options." + option);
      node != nullptr && layers > 0 && count > layers) {
    return node->Error("is ", count, ", and the model has ", layers, " layers");
  }
  if (!recipe.layers().empty() && recipe.layers_size() != count) {
    return root.Find("layers")->Error("names ", recipe.layers_size(),
                                      ", and options.", option, " is ", count,
                                      "; make them agree");
  }
  if (!recipe.has_lora() && ChangedSettings(recipe).contains("modules")) {
    return root.Find("modules")->Error(
        "only the new layers train, so this says what adapters go on; add "
        "`lora: {rank: 8}`");
  }
  return absl::OkStatus();
}

absl::Status ApplyOverride(std::string_view assignment, Node& root) {
  const std::string where = "--set " + Shorten(Printable(assignment), 40);
  const std::vector<std::string> parts =
      absl::StrSplit(assignment, absl::MaxSplits('=', 1));
  if (parts.size() != 2 || parts[0].empty()) {
    return BadInput(where, ": expected KEY=VALUE, such as lora.rank=8");
  }
  // Prose is taken as typed, colons and all.
  const Node text{.kind = Node::Kind::kScalar,
                  .text = PrintableLines(parts[1])};
  return SetPath(root, parts[0],
                 IsProse(KeyName(parts[0])) ? ToYaml(text) : parts[1], where);
}

absl::StatusOr<Node> ReadWithOverrides(
    const v1::InputFile& file, const std::vector<std::string>& overrides) {
  ASSIGN_OR_RETURN(
      Node root,
      ParseDocument(Shorten(Printable(file.name()), 200), file.content()));
  if (overrides.size() > 100) return BadInput("the limit is 100 --set flags");
  for (const std::string& assignment : overrides) {
    RETURN_IF_ERROR(ApplyOverride(assignment, root));
  }
  return root;
}

// Adds the campaign's fixed keys to `root`, refusing any that it sets
// otherwise.
absl::Status ApplyFixed(const v1::Campaign& campaign, Attachments* attachments,
                        Node& root) {
  if (campaign.fixed().empty()) return absl::OkStatus();
  const std::string where = "campaign " + campaign.name();
  const Node written = root;
  for (const auto& [path, value] : campaign.fixed()) {
    RETURN_IF_ERROR(SetPath(root, path, value, where));
  }
  ASSIGN_OR_RETURN(const Recipe wanted,
                   ReadRecipeKeys(root, campaign, attachments));
  for (const auto& [path, value] : campaign.fixed()) {
    const Node* own = written.FindPath(path);
    if (own == nullptr || own->kind == Node::Kind::kNull) continue;
    Node changed = root;
    RETURN_IF_ERROR(SetPath(changed, path, ToYaml(*own), own->where));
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

absl::StatusOr<Recipe> ReadRecipeKeys(const Node& root,
                                      const v1::Campaign& campaign,
                                      Attachments* attachments) {
  RETURN_IF_ERROR(RefuseForeignKeys(root));
  Recipe r = DefaultRecipe();
  const auto read_modules = [&](const Node& n) {
    return Then(ReadModules(n), [&](const auto& names) {
      r.mutable_modules()->Assign(names.begin(), names.end());
    });
  };
  const auto read_layers = [&](const Node& n) {
    return Then(ReadLayers(n, campaign.model().shape().layers()),
                [&](const auto& all) {
                  r.mutable_layers()->Assign(all.begin(), all.end());
                });
  };
  const auto read_options = [&](const Node& n) {
    return ReadOptions(n, campaign.task().recipe_options(), {},
                       *r.mutable_options());
  };
  RETURN_IF_ERROR(ReadFields(
      root,
      {TextField("title", r.mutable_title(), kMaxTitleBytes),
       TextField("hypothesis", r.mutable_hypothesis(), kMaxHypothesisBytes),
       TextField("idea", r.mutable_idea(), kMaxTitleBytes),
       NumberField("lr", r, &Recipe::set_lr, kHuge),
       IntegerField("steps", r, &Recipe::set_steps, 0, 1'000'000),
       IntegerField("batch_size", r, &Recipe::set_batch_size, 1, 65'536),
       {"modules", read_modules},
       {"layers", read_layers},
       {"lora", [&](const Node& n) { return ReadLora(n, r); }},
       ChoiceField("optimizer", r.mutable_optimizer(),
                   {"adamw", "muon", "riemannion"}),
       NumberField("adamw_lr", r, &Recipe::set_adamw_lr, kHuge),
       ChoiceField("schedule", r.mutable_schedule(),
                   {"cosine", "linear", "constant"}),
       NumberField("warmup", r, &Recipe::set_warmup, 1),
       NumberField("weight_decay", r, &Recipe::set_weight_decay, 1e6),
       NumberField("clip", r, &Recipe::set_clip, kHuge),
       NumberField("l2_sp", r, &Recipe::set_l2_sp, kHuge),
       {"format", [&](const Node& n) { return ReadFormat(n, r); }},
       ChoiceField("precision", r.mutable_precision(), {"master", "bf16"}),
       {"replay", [&](const Node& n) { return ReadReplay(n, attachments, r); }},
       {"kl", [&](const Node& n) { return ReadKl(n, attachments, r); }},
       {"eval_at", [&](const Node& n) { return ReadEvalAt(n, r); }},
       {"options", read_options},
       {"trainer", [&](const Node& n) {
          return ReadTrainer(n, campaign, attachments, r);
        }}}));
  RETURN_IF_ERROR(RefuseUnusedKeys(root, r, campaign.task()));
  return r;
}

absl::StatusOr<Recipe> ParseRecipe(const v1::InputFile& file,
                                   const std::vector<std::string>& overrides,
                                   const v1::Campaign& campaign,
                                   Attachments* attachments) {
  ASSIGN_OR_RETURN(Node root, ReadWithOverrides(file, overrides));
  RETURN_IF_ERROR(ApplyFixed(campaign, attachments, root));
  ASSIGN_OR_RETURN(Recipe recipe, ReadRecipeKeys(root, campaign, attachments));
  RETURN_IF_ERROR(CheckWhole(root, recipe));
  RETURN_IF_ERROR(CheckRank(root, recipe, campaign.model().shape()));
  RETURN_IF_ERROR(CheckReplacement(root, recipe, campaign));
  if (recipe.adamw_lr() == recipe.lr()) recipe.clear_adamw_lr();
  if (recipe.title().empty()) {
    recipe.set_title(Path(root.where).stem().string());
  }
  return recipe;
}

absl::StatusOr<Attachments> GatherAttachments(
    const v1::InputFile& file, const std::vector<std::string>& overrides,
    const FileSource& source) {
  ASSIGN_OR_RETURN(const Node root, ReadWithOverrides(file, overrides));
  return GatherFiles(root, Path(file.name()).parent_path(), source);
}

}  // namespace temper
