// A lever is one of the options that a task offers its recipes.
#pragma once

#include <string>

#include "temper/v1/resources.pb.h"

namespace temper {

// The recipe's value, or else the default. The task must declare `name`.
const v1::OptionValue& Lever(const v1::TaskSpec& task, const v1::Recipe& recipe,
                             const std::string& name);

}  // namespace temper
