#include "worker/runner/train/parallel/buckets.h"

#include <map>
#include <utility>

namespace temper::train {

std::vector<Bucket> MakeBuckets(const ops::Tensors& tensors,
                                const std::vector<int>& owners, int64_t size) {
  std::vector<Bucket> buckets;
  std::map<int, std::pair<Bucket, int64_t>> filling;  // By owner.
  for (int i = static_cast<int>(tensors.size()) - 1; i >= 0; --i) {
    // A large tensor goes alone, and so is never copied.
    if (tensors[i].numel() >= size) {
      buckets.push_back({owners[i], {i}});
      continue;
    }
    auto& [bucket, filled] = filling[owners[i]];
    bucket.owner = owners[i];
    bucket.indices.push_back(i);
    filled += tensors[i].numel();
    if (filled >= size) {
      buckets.push_back(filling.extract(owners[i]).mapped().first);
    }
  }
  for (const auto& [owner, rest] : filling) buckets.push_back(rest.first);
  return buckets;
}

}  // namespace temper::train
