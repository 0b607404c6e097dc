// Keeps a list small, however large its records are.
#pragma once

#include "common/base/json_file.h"

namespace temper::coordinator {

// `record` without its values of over 4 KiB: such a text is cut short, and such
// a list or map is emptied. If there were any, the added field `abridged` names
// them, as in "recipe.replay.prompts". A list of records, such as a PR's runs,
// keeps them all.
Json Abridged(Json record);

// Abridges each record of `list`.
Json AbridgedList(Json list);

}  // namespace temper::coordinator
