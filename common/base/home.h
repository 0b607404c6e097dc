// Where Temper keeps things, and how its programs find each other.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"

namespace temper {

// An environment variable, or "" if it is unset.
std::string Env(const char* name);

// TEMPER_HOME: the store, tokens and runs.
Path HomeFolder();

// The user's folder for all programs' caches.
Path UserCacheFolder();

// TEMPER_CACHE: files that can be regenerated, such as the practice model.
Path CacheFolder();

// The path of another of Temper's programs, beside the running one.
Path SiblingProgram(std::string_view name);

// TEMPER_RUNNER, or else the runner beside this program.
Path RunnerProgram();

// The coordinator's token for GitHub, which no child is given.
inline constexpr const char* kGitHubTokenVariable = "TEMPER_GITHUB_TOKEN";

// `name` as a user wrote it in a file in `folder`, as an absolute path.
Path ResolvePath(const Path& folder, std::string_view name);

inline constexpr int kDefaultPort = 7410;
inline constexpr int kDefaultHttpPort = 7411;

// Whether only this machine can reach a listener on `host`.
bool IsLoopback(std::string_view host);

// The folders of a coordinator's home.
inline constexpr std::string_view kStoreFolder = "store";
inline constexpr std::string_view kWeightStoreFolder = "weights";
inline constexpr std::string_view kScratchFolder = "scratch";
// An empty file for each revoked token, named by its hash. It is outside the
// store, so that restoring a backup does not undo a revocation.
inline constexpr std::string_view kRevokedFolder = "revoked";
// Where workers keep their runs.
inline constexpr std::string_view kWorkFolder = "work";
// The name of an attempt's folder in the weight store.
std::string WeightsName(int run, int attempt);

// The files that a running coordinator leaves in its home.

inline constexpr std::string_view kAddressFile = "address";
inline constexpr std::string_view kPageFile = "page";
Path TokenFile(const Path& home, std::string_view role);

// A coordinator, and the token to call it with.
struct Endpoint {
  std::string address;  // "host:port", or "tls://host:port".
  std::string token;
  // PEM CA certificates to trust instead of the system's.
  std::string authority;
  absl::Duration keepalive = absl::Seconds(30);
  bool as_submitter = false;  // Even if the token is an admin's.
};

// The address and the `role` token that the coordinator of `home` wrote there.
// If there are none, UNAVAILABLE with how to start a coordinator.
absl::StatusOr<Endpoint> LocalEndpoint(const Path& home, std::string_view role);

// TEMPER_SERVER, TEMPER_TOKEN (or TEMPER_TOKEN_FILE) and TEMPER_CA if they are
// set. Otherwise the coordinator of TEMPER_HOME or, failing that, a demo that
// is being served from it.
absl::StatusOr<Endpoint> FindEndpoint(std::string_view role);

// A link from a home to the home of its latest demo.
inline constexpr std::string_view kDemoLink = "demo";

}  // namespace temper
