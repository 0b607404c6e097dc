// The JSON Schema of a recipe.
#pragma once

#include "common/base/json_file.h"
#include "temper/v1/resources.pb.h"

namespace temper::spec {

// For `campaign`'s task, and with `trainer` if it allows one. It describes each
// key's plain spelling; the reader also takes looser ones, and checks
// combinations that a schema cannot.
Json RecipeSchema(const v1::Campaign& campaign);

}  // namespace temper::spec
