#include "common/spec/seeds.h"

#include "absl/strings/str_cat.h"
#include "common/base/digest.h"

namespace temper::spec {

v1::Seeds DeriveSeeds(std::string_view secret, v1::Split split, int replicate) {
  // Part of every seed, so these must never change.
  constexpr const char* kSplitNames[] = {"", "public", "heldout", "sealed"};
  const bool is_public = split == v1::SPLIT_PUBLIC;
  const auto derive = [&](std::string_view purpose, int index) {
    const std::string digest =
        HmacSha256(is_public ? "public" : secret,
                   absl::StrCat(purpose, "/", kSplitNames[split], "/", index));
    uint64_t seed = 0;
    for (int i = 0; i < 8; ++i) {
      seed = seed << 8 | static_cast<uint8_t>(digest[i]);
    }
    return seed >> 1;  // Leaves room for a task to add an offset.
  };
  v1::Seeds seeds;
  seeds.set_topology(is_public ? kPublicSeed + replicate
                               : derive("topology", replicate));
  seeds.set_training(derive("training", replicate));
  seeds.set_split(derive("split", 0));
  return seeds;
}

v1::Seeds SeedsOf(const v1::Campaign& campaign, const v1::Run& run) {
  // A whole run meets the sealed prompts, whose base model's side is known.
  const v1::Split split =
      run.split() == v1::SPLIT_WHOLE ? v1::SPLIT_SEALED : run.split();
  const bool own_key =
      split == v1::SPLIT_SEALED && !campaign.sealed_secret().empty();
  return DeriveSeeds(own_key ? campaign.sealed_secret() : campaign.secret(),
                     split, run.replicate());
}

}  // namespace temper::spec
