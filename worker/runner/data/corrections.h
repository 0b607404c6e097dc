// Telling which text of a changed file is the correction of which.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace temper::data {

// With more pairs than this to compare, it is another file and no correction.
inline constexpr size_t kMostCorrectionPairs = 250'000;

// Pairs texts that are new with texts that are gone, the most alike first,
// until one list runs out. Gives each paired index of `added` its index in
// `gone`.
std::map<size_t, size_t> PairCorrections(const std::vector<std::string>& added,
                                         const std::vector<std::string>& gone);

}  // namespace temper::data
