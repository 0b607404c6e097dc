// Sorts a proto map, whose iteration order may differ from run to run.
#pragma once

#include <map>

namespace temper {

template <typename Map>
std::map<typename Map::key_type, typename Map::mapped_type> Sorted(
    const Map& map) {
  return {map.begin(), map.end()};
}

}  // namespace temper
