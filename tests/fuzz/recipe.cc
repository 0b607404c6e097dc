// A recipe that is accepted must read back from its own JSON as the same
// recipe.
#include <cstdint>

#include "absl/log/absl_check.h"
#include "common/base/json_file.h"
#include "common/spec/campaign_file.h"
#include "common/spec/recipe_file.h"
#include "common/spec/recipe_identity.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto* const campaign =
      new temper::v1::Campaign(temper::spec::DefaultCampaign());
  temper::v1::InputFile file;
  file.set_name("recipe.yaml");
  file.mutable_content()->assign(data, data + size);
  const auto recipe = temper::spec::ParseRecipe(file, {}, *campaign);
  if (!recipe.ok()) return 0;
  file.set_content(temper::DumpJson(temper::spec::RecipeToJson(*recipe)));
  const auto again = temper::spec::ParseRecipe(file, {}, *campaign);
  ABSL_CHECK(again.ok() && temper::spec::RecipeHash(*again) ==
                               temper::spec::RecipeHash(*recipe))
      << again.status() << file.content();
  return 0;
}
