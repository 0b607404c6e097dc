#include "common/input/recipe_schema.h"

#include <algorithm>

#include "common/input/modules.h"
#include "common/input/recipe_identity.h"
#include "common/input/task_options.h"
#include "common/json_file.h"
#include "common/limits.h"

namespace temper {
namespace {

Json Number(double min, std::optional<double> max = std::nullopt) {
  Json json = {{"type", "number"}, {"minimum", min}};
  if (max) json["maximum"] = *max;
  return json;
}

Json Integer(int64_t min, int64_t max) {
  return {{"type", "integer"}, {"minimum", min}, {"maximum", max}};
}

Json Text(size_t max_length) {
  return {{"type", "string"}, {"maxLength", max_length}};
}

Json OneOf(const std::vector<std::string>& words) { return {{"enum", words}}; }

Json ListOf(const Json& item) { return {{"type", "array"}, {"items", item}}; }

Json Either(const Json& first, const Json& second) {
  return {{"anyOf", Json::array({first, second})}};
}

Json MapOf(const Json& properties,
           const std::vector<std::string>& required = {}) {
  Json json = {{"type", "object"},
               {"properties", properties},
               {"additionalProperties", false}};
  if (!required.empty()) json["required"] = required;
  return json;
}

Json AnchorSchema(const std::string& amount, const Json& number) {
  Json keys = {{amount, number},
               {"prompts", ListOf(Text(4096))},
               {"max_tokens", Integer(1, 4096)},
               {"file", Text(4096)}};
  if (amount == "weight") keys["direction"] = OneOf({"reverse", "forward"});
  return Either(number, MapOf(keys, {amount}));
}

Json OptionsSchema(const OptionSpecs& specs) {
  Json keys = Json::object();
  for (const v1::OptionSpec& spec : specs) {
    const v1::OptionValue& value = spec.default_value();
    const Json word = OneOf({spec.choices().begin(), spec.choices().end()});
    keys[spec.name()] = value.has_integer()  ? Integer(spec.min(), spec.max())
                        : value.has_number() ? Number(spec.min(), spec.max())
                        : value.has_choice() ? word
                                             : Either(word, ListOf(word));
    keys[spec.name()]["description"] = "by default " + FormatOption(value);
  }
  return MapOf(keys);
}

}  // namespace

Json RecipeSchema(const v1::Campaign& campaign) {
  const Json defaults = RecipeToJson(DefaultRecipe());
  Json keys;
  const auto add = [&](const std::string& key, const char* description,
                       Json schema) {
    if (std::ranges::count(campaign.task().unused_keys(), key) > 0) return;
    schema["description"] = description;
    const Json& otherwise = Member(defaults, key);
    if (!otherwise.is_null() && !IsProse(key) && key != "lr" &&
        key != "steps") {
      schema["default"] = otherwise;
    }
    keys[key] = std::move(schema);
  };
  const auto or_none = [](const Json& schema) {
    return Either(schema, {{"type", "null"}});
  };
  std::vector<std::string> modules = {"all", "attention", "mlp"};
  modules.insert(modules.end(), AllModules().begin(), AllModules().end());
  add("title", "one line for the board", Text(kMaxTitleBytes));
  add("hypothesis", "why this should work", Text(kMaxHypothesisBytes));
  add("idea", "the research direction that it belongs to",
      Text(kMaxTitleBytes));
  add("lr", "the peak learning rate; required unless steps is 0", Number(0));
  add("steps", "optimizer steps; required, and 0 scores the untouched model",
      Integer(0, 1'000'000));
  add("batch_size", "rows a step", Integer(1, 65'536));
  add("modules",
      "what trains: all, attention, mlp, norms, embeddings, head, q_proj...",
      Either(OneOf(modules), ListOf(OneOf(modules))));
  add("layers", "the blocks that train, such as 0-3,40-47",
      {{"type", {"string", "integer", "array"}}});
  add("lora", "{rank, alpha, dropout}: only adapters on the projections train",
      or_none(MapOf({{"rank", Integer(1, 4096)},
                     {"alpha", Number(0, 1e6)},
                     {"dropout", Number(0, 0.99)}},
                    {"rank"})));
  add("optimizer", "adamw, muon, or with lora riemannion",
      OneOf({"adamw", "muon", "riemannion"}));
  add("adamw_lr", "the rate for what muon leaves to adamw", or_none(Number(0)));
  add("schedule", "cosine, linear or constant",
      OneOf({"cosine", "linear", "constant"}));
  add("warmup", "a share of the steps", Number(0, 1));
  add("weight_decay", "decoupled decay", Number(0, 1e6));
  add("clip", "the largest gradient norm; 0 for no limit", Number(0));
  add("l2_sp", "the pull towards the starting weights", Number(0));
  add("replay", "the share of rows that are the base model's own transcripts",
      AnchorSchema("share", Number(0, 1)));
  add("kl", "the weight of a KL anchor to the base model",
      AnchorSchema("weight", Number(0, 1e6)));
  add("format", "chat, plain, documents, or a map of their shares",
      Either(OneOf({"chat", "plain", "documents"}),
             MapOf({{"chat", Number(0)},
                    {"plain", Number(0)},
                    {"documents", Number(0)}})));
  add("precision", "master, or bf16, in which small updates round away",
      OneOf({"master", "bf16"}));
  add("eval_at", "rising steps of the public run to score as well",
      ListOf(Integer(0, 1'000'000)));
  add("options", "the task's own levers",
      OptionsSchema(campaign.task().recipe_options()));
  if (campaign.has_sandbox()) {
    const Json words = Either(ListOf(Text(16 << 10)), Text(16 << 10));
    add("trainer",
        "{command, files}: its own code, in a sandbox, instead of the loop",
        MapOf({{"command", words}, {"files", words}}, {"command"}));
  }
  Json schema = {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                 {"title", "A Temper recipe for " + campaign.task().name()}};
  schema.update(MapOf(keys));
  return schema;
}

}  // namespace temper
