// Where Temper keeps things, and how its programs find each other.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "common/files.h"

namespace temper {

// An environment variable, or "" if it is unset.
std::string Env(const char* name);

// TEMPER_HOME: the store, tokens and runs.
Path HomeFolder();

// The user's folder for all programs' caches.
Path UserCacheFolder();

// TEMPER_CACHE: what can be made again, such as the practice model.
Path CacheFolder();

// The path of another of Temper's programs, beside the running one.
Path SiblingProgram(std::string_view name);

inline constexpr int kDefaultPort = 7410;
inline constexpr int kDefaultHttpPort = 7411;

// The files that a running coordinator leaves in its home.

inline constexpr std::string_view kAddressFile = "address";
inline constexpr std::string_view kPageFile = "page";
Path TokenFile(const Path& home, std::string_view role);

// A coordinator, and the token to call it with.
struct Endpoint {
  std::string address;
  std::string token;
};

// What the coordinator of `home` left there for `role`. UNAVAILABLE, with the
// way to start one, if there is nothing.
absl::StatusOr<Endpoint> LocalEndpoint(const Path& home, std::string_view role);

// TEMPER_SERVER and TEMPER_TOKEN if they are set. Otherwise the coordinator of
// TEMPER_HOME or, failing that, a demo that is being served from it.
absl::StatusOr<Endpoint> FindEndpoint(std::string_view role);

// A link from a home to the home of its latest demo.
inline constexpr std::string_view kDemoLink = "demo";

}  // namespace temper
