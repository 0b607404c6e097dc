#include "tests/support/fleet.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "common/base/home.h"

namespace temper {

std::string ProcessesIn(const Path& folder) {
  std::string lines;
  for (const std::string& name : ListFolder("/proc")) {
    const std::string line =
        ReadFile("/proc/" + name + "/cmdline").value_or("");
    if (absl::StrContains(line, folder.string())) lines += line;
  }
  return lines;
}

int RestartablePort() {
  constexpr int kFirst = 20'000;
  constexpr int kCount = 12'000;
  for (int i = 0; i < kCount; ++i) {
    // Tests that run at once are separate processes, and so start apart.
    const int port = kFirst + (getpid() + i) % kCount;
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int bound = bind(probe, reinterpret_cast<const sockaddr*>(&address),
                           sizeof(address));
    close(probe);
    if (bound == 0) return port;
  }
  return 0;
}

HttpAnswer HttpGet(const std::string& url, const std::string& token,
                   const Path& authority, const std::string& header,
                   const char* method) {
  HttpAnswer answer;
  CURL* curl = curl_easy_init();
  curl_slist* headers =
      curl_slist_append(nullptr, ("Authorization: Bearer " + token).c_str());
  if (!header.empty()) headers = curl_slist_append(headers, header.c_str());
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  if (!authority.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, authority.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer.body);
  curl_easy_setopt(
      curl, CURLOPT_WRITEFUNCTION,
      +[](char* bytes, size_t, size_t count, void* body) {
        static_cast<std::string*>(body)->append(bytes, count);
        return count;
      });
  curl_easy_perform(curl);
  long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  answer.status = status;
  curl_slist_free_all(headers);
  curl_easy_cleanup(curl);
  return answer;
}

std::string Fleet::Token(const std::string& name, const std::string& role) {
  const std::string own = std::exchange(token_, "");
  const Output made =
      Temper({"token", "create", name, "--role", role, "--json"});
  token_ = own;
  return made.json().at("token");
}

std::unique_ptr<Subprocess> Fleet::Spawn(std::vector<std::string> command,
                                         const std::string& name) const {
  command[0] = SiblingProgram(command[0]);
  const Path out = folder_.path() / (name + ".out");
  const Path errors = folder_.path() / (name + ".errors");
  RemoveAll(out);
  RemoveAll(errors);
  return Subprocess::Start({.command = command,
                            .environment = {{"TEMPER_HOME", home()},
                                            {"TEMPER_SERVER", ""},
                                            {"TEMPER_TOKEN", token_}},
                            .output = out,
                            .errors = errors})
      .value();
}

Output Fleet::Temper(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "temper");
  return {.code = Spawn(arguments, "cli")->Wait(absl::Minutes(5)).value_or(-1),
          .out = ReadFile(folder_.path() / "cli.out").value(),
          .errors = ReadFile(folder_.path() / "cli.errors").value()};
}

std::string Fleet::Submit(const std::string& recipe,
                          std::vector<std::string> flags) const {
  flags.insert(flags.begin(),
               {"submit", folder_.Write("recipe.yaml", recipe), "--json"});
  return Temper(flags).json().at("pr").dump();
}

}  // namespace temper
