#include "common/spec/recipe_schema.h"

#include <algorithm>

#include "common/formats/json_schema.h"
#include "common/spec/recipe_identity.h"
#include "common/spec/recipe_keys.h"

namespace temper::spec {

Json RecipeSchema(const v1::Campaign& campaign) {
  const Json defaults = RecipeToJson(DefaultRecipe());
  Json keys;
  for (const RecipeKey& key : RecipeKeys()) {
    Json schema = key.type.schema(campaign);
    if (schema.is_null() ||
        std::ranges::count(campaign.task().unused_keys(), key.name) > 0) {
      continue;
    }
    schema["description"] = key.description;
    if (key.role == KeyRole::kOptional &&
        !Member(defaults, key.name).is_null()) {
      schema["default"] = defaults[key.name];
    }
    keys[key.name] = std::move(schema);
  }
  Json schema = {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                 {"title", "A Temper recipe for " + campaign.task().name()}};
  schema.update(formats::MapSchema(keys));
  return schema;
}

}  // namespace temper::spec
