// The seeds of a run.
#pragma once

#include <cstdint>
#include <string_view>

#include "temper/v1/job.pb.h"

namespace temper::spec {

// The topology seed of the first public replicate.
inline constexpr uint64_t kPublicSeed = 1234;

// Public seeds are the same in every campaign. The others are HMAC-SHA256 of
// their purpose, split and replicate under `secret`, so replicate k of every
// recipe gets the same problem and batches (common random numbers).
v1::Seeds DeriveSeeds(std::string_view secret, v1::Split split, int replicate);

// Those of a run of `campaign`, which must have its secrets.
v1::Seeds SeedsOf(const v1::Campaign& campaign, const v1::Run& run);

}  // namespace temper::spec
