#include "common/base/home.h"

#include <arpa/inet.h>

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "common/base/status.h"

namespace temper {
namespace {

Path XdgFolder(const char* variable, const char* fallback) {
  const Path folder = Env(variable);
  return folder.is_absolute() ? folder : Path(Env("HOME")) / fallback;
}

Path OwnFolder(const char* variable, const Path& parent) {
  const Path folder = Env(variable);
  return std::filesystem::absolute(folder.empty() ? parent / "temper" : folder);
}

std::string Trimmed(std::string_view text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

}  // namespace

std::string Env(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Path HomeFolder() {
  return OwnFolder("TEMPER_HOME", XdgFolder("XDG_STATE_HOME", ".local/state"));
}

Path UserCacheFolder() { return XdgFolder("XDG_CACHE_HOME", ".cache"); }

Path CacheFolder() { return OwnFolder("TEMPER_CACHE", UserCacheFolder()); }

Path SiblingProgram(std::string_view name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

Path ResolvePath(const Path& folder, std::string_view name) {
  const Path path = name.starts_with("~/") ? Path(Env("HOME")) / name.substr(2)
                                           : folder / name;
  return std::filesystem::absolute(path / ".").lexically_normal().parent_path();
}

bool IsLoopback(std::string_view host) {
  in_addr address{};
  return host == "localhost" || host == "::1" || host == "[::1]" ||
         (inet_pton(AF_INET, std::string(host).c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

std::string WeightsName(int run, int attempt) {
  return absl::StrCat("run-", run, "-attempt-", attempt);
}

Path TokenFile(const Path& home, std::string_view role) {
  return home / absl::StrCat(role, ".token");
}

absl::StatusOr<Endpoint> LocalEndpoint(const Path& home,
                                       std::string_view role) {
  const auto address = ReadFile(home / kAddressFile);
  if (!address.ok()) {
    return absl::UnavailableError(absl::StrCat(
        "no coordinator is running in ", home.string(),
        "; start one with `temper up`, or set TEMPER_SERVER and TEMPER_TOKEN"));
  }
  ASSIGN_OR_RETURN(const std::string token, ReadFile(TokenFile(home, role)));
  return Endpoint{Trimmed(*address), Trimmed(token)};
}

absl::StatusOr<Endpoint> FindEndpoint(std::string_view role) {
  Endpoint endpoint{Trimmed(Env("TEMPER_SERVER")),
                    Trimmed(Env("TEMPER_TOKEN"))};
  if (const std::string file = Env("TEMPER_TOKEN_FILE");
      endpoint.token.empty() && !file.empty()) {
    ASSIGN_OR_RETURN(const std::string token,
                     Annotate(ReadFile(file, 4096), "TEMPER_TOKEN_FILE"));
    endpoint.token = Trimmed(token);
  }
  if (!std::ranges::all_of(endpoint.token, absl::ascii_isgraph)) {
    return BadInput("TEMPER_TOKEN has characters that no token has");
  }
  if (!endpoint.address.empty()) {
    if (endpoint.token.empty()) {
      return BadInput(
          "TEMPER_SERVER is set but TEMPER_TOKEN is not; an admin makes one "
          "with `temper token create`");
    }
    if (const std::string file = Env("TEMPER_CA"); !file.empty()) {
      if (!endpoint.address.starts_with("tls://")) {
        return BadInput(
            "TEMPER_CA is set, so TEMPER_SERVER must start with tls://");
      }
      ASSIGN_OR_RETURN(endpoint.authority,
                       Annotate(ReadFile(file), "TEMPER_CA"));
    }
    return endpoint;
  }
  Path home = HomeFolder();
  if (!Exists(home / kAddressFile) && Exists(home / kDemoLink / kAddressFile)) {
    home /= kDemoLink;
  }
  ASSIGN_OR_RETURN(Endpoint local, LocalEndpoint(home, role));
  if (!endpoint.token.empty()) local.token = endpoint.token;
  return local;
}

Path RunnerProgram() {
  const std::string chosen = Env("TEMPER_RUNNER");
  return chosen.empty() ? SiblingProgram("temper-runner")
                        : ResolvePath(".", chosen);
}

}  // namespace temper
