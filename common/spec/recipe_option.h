// Reads a recipe option: a setting that a task declares for its recipes.
#pragma once

#include <string>

#include "temper/v1/resources.pb.h"

namespace temper::spec {

// The recipe's value, or else the default. The task must declare `name`.
const v1::OptionValue& RecipeOption(const v1::TaskSpec& task,
                                    const v1::Recipe& recipe,
                                    const std::string& name);

}  // namespace temper::spec
