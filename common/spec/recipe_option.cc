#include "common/spec/recipe_option.h"

#include <algorithm>

#include "absl/log/absl_check.h"

namespace temper::spec {

const v1::OptionValue& RecipeOption(const v1::TaskSpec& task,
                                    const v1::Recipe& recipe,
                                    const std::string& name) {
  if (const auto set = recipe.options().find(name);
      set != recipe.options().end()) {
    return set->second;
  }
  const auto& specs = task.recipe_options();
  const auto spec = std::ranges::find(specs, name, &v1::OptionSpec::name);
  ABSL_CHECK(spec != specs.end()) << name;
  return spec->default_value();
}

}  // namespace temper::spec
