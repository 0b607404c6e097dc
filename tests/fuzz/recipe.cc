// A recipe that is accepted must read back from its own JSON as the same
// recipe.
#include <cstdint>

#include "absl/log/absl_check.h"
#include "common/input/campaign_file.h"
#include "common/input/recipe_file.h"
#include "common/input/recipe_identity.h"
#include "common/json_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto* const campaign =
      new temper::v1::Campaign(temper::DefaultCampaign());
  temper::v1::InputFile file;
  file.set_name("recipe.yaml");
  file.mutable_content()->assign(data, data + size);
  const auto recipe = temper::ParseRecipe(file, {}, *campaign);
  if (!recipe.ok()) return 0;
  file.set_content(temper::DumpJson(temper::RecipeToJson(*recipe)));
  const auto again = temper::ParseRecipe(file, {}, *campaign);
  ABSL_CHECK(again.ok() &&
             temper::RecipeHash(*again) == temper::RecipeHash(*recipe))
      << again.status() << file.content();
  return 0;
}
