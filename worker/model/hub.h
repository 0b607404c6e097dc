// Models from the Hugging Face hub, kept in its standard cache so that other
// programs and Temper share one copy.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/files.h"
#include "common/progress.h"

namespace temper {

struct HubOptions {
  // From HF_ENDPOINT, HF_TOKEN, HF_HUB_CACHE, HF_HOME and HF_HUB_OFFLINE.
  static HubOptions FromEnvironment();

  std::string endpoint;
  std::string token;
  Path cache;
  bool offline = false;
};

// How much of a model is needed.
enum class Need { kConfig, kIdentity, kWeights };

struct Snapshot {
  Path folder;
  std::string revision;
  std::string content_hash;
};

// Fetches `name` at `revision`, or at the head of main if that is empty.
// With kIdentity the weights may be left out, and the content hash is the same.
// With kConfig there is only config.json, and no hash.
// Safe beside other processes. INVALID_ARGUMENT if the hub has no such model
// for us; UNAVAILABLE if it cannot be reached and the cache will not do.
absl::StatusOr<Snapshot> FetchFromHub(const HubOptions& hub,
                                      const std::string& name,
                                      const std::string& revision, Need need,
                                      const ProgressFn& progress);

}  // namespace temper
