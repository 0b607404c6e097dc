#include "worker/runner/hub/options.h"

#include <cstdlib>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "common/base/home.h"

namespace temper::hub {
namespace {

std::string FirstVariable(std::initializer_list<const char*> names,
                          const std::string& otherwise) {
  for (const char* name : names) {
    if (!Env(name).empty()) return Env(name);
  }
  return otherwise;
}

// Expands a leading ~, $NAME and ${NAME}. No shell has done so if the value
// comes from a systemd unit or a pod. An unset variable stays as it is written.
Path ExpandPath(std::string path) {
  if (path == "~" || path.starts_with("~/")) path.replace(0, 1, Env("HOME"));
  for (size_t at = 0; (at = path.find('$', at)) != std::string::npos;) {
    const bool braced = path[at + 1] == '{';
    const size_t first = at + 1 + size_t{braced};
    size_t end = first;
    while (absl::ascii_isalnum(path[end]) || path[end] == '_') ++end;
    const char* value = std::getenv(path.substr(first, end - first).c_str());
    if (value == nullptr || (braced && path[end] != '}')) {
      ++at;
      continue;
    }
    path.replace(at, end + size_t{braced} - at, value);
    at += std::string_view(value).size();
  }
  return path;
}

}  // namespace

HubOptions HubOptions::FromEnvironment() {
  const Path home =
      ExpandPath(FirstVariable({"HF_HOME"}, UserCacheFolder() / "huggingface"));
  const Path token_file =
      ExpandPath(FirstVariable({"HF_TOKEN_PATH"}, home / "token"));
  const std::string offline = absl::AsciiStrToLower(
      FirstVariable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}, ""));
  return {.endpoint = std::string(absl::StripSuffix(
              FirstVariable({"HF_ENDPOINT"}, "https://huggingface.co"), "/")),
          .token = std::string(absl::StripAsciiWhitespace(
              FirstVariable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"},
                            ReadFile(token_file).value_or("")))),
          .cache = ExpandPath(FirstVariable(
              {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub")),
          .offline = offline == "1" || offline == "true" || offline == "yes" ||
                     offline == "on"};
}

}  // namespace temper::hub
