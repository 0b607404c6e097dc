// The types of the recipe keys that take a list or a map.
#pragma once

#include <string>

#include "common/spec/key_type.h"

namespace temper::spec {

KeyType ModulesKey(const std::string& name);
KeyType LayersKey(const std::string& name);
KeyType LoraKey(const std::string& name);
KeyType FormatKey(const std::string& name);
KeyType EvalAtKey(const std::string& name);
KeyType OptionsKey(const std::string& name);

}  // namespace temper::spec
