// Telling which text of a changed file is the correction of which.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace temper::data {

// Pairs texts that are new with texts that are gone, the most alike first.
// Two that share no five letters in a row, but for those that very many have,
// are no pair. Gives each paired index of `added` its index in
// `gone`.
std::map<size_t, size_t> PairCorrections(const std::vector<std::string>& added,
                                         const std::vector<std::string>& gone);

}  // namespace temper::data
