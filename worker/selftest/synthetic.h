// Models, rows and recipes that the self-test makes up.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "temper/v1/resources.pb.h"
#include "worker/model/config.h"
#include "worker/ops/tensors.h"
#include "worker/text/rows.h"

namespace temper {

// From a DecoderShape in protobuf's text format.
DecoderConfig SyntheticConfig(std::string_view shape);

struct RowSizes {
  int shared = 0;  // Tokens that every row starts with.
  int least = 0;   // Of a row's own tokens.
  int most = 0;
  int targets = 0;  // The last tokens of a row. 0 for all.
};

// Rows of random tokens, the same on every call.
std::vector<Sequence> SyntheticRows(int count, RowSizes sizes,
                                    int64_t vocabulary);

// `yaml` with the KEY=VALUE `overrides`.
absl::StatusOr<v1::Recipe> SyntheticRecipe(
    std::string_view yaml, const std::vector<std::string>& overrides = {});

// |found - expected| / |expected|, over all the numbers of both lists.
double RelativeError(const Tensors& found, const Tensors& expected);

}  // namespace temper
