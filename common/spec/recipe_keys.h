// The table of recipe keys. Parsing, defaults, the JSON, the schema and the
// hash all follow from it, so a key cannot be in one and missing from another.
#pragma once

#include <string>
#include <vector>

#include "common/spec/key_type.h"

namespace temper::spec {

enum class KeyRole {
  kOptional,
  kRequired,  // Has no default that the schema could offer.
  kProse,     // Describes the recipe, and does not count in its hash.
};

struct RecipeKey {
  RecipeKey(const std::string& name, const MakeKeyType& make_type,
            const char* description, KeyRole role = KeyRole::kOptional)
      : name(name),
        type(make_type(name)),
        description(description),
        role(role) {}

  std::string name;
  KeyType type;
  const char* description;
  KeyRole role;
};

// In the order in which they are read and written.
const std::vector<RecipeKey>& RecipeKeys();

}  // namespace temper::spec
