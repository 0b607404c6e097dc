// Temper's real programs, in a home of their own on loopback.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/base/json_file.h"
#include "common/base/subprocess.h"
#include "tests/support/testing.h"

namespace temper {

struct Output {
  Json json() const { return ParseJsonObject(out, out + errors).value(); }

  int code = 0;
  std::string out;
  std::string errors;
};

// The command lines of the processes that work in `folder`.
std::string ProcessesIn(const Path& folder);

// A free port below the range that the kernel hands out, so that no other
// test's socket takes it while a server restarts.
int RestartablePort();

struct HttpAnswer {
  int status = 0;
  std::string body;
};

// `authority` is a file that TLS should trust.
HttpAnswer HttpGet(const std::string& url, const std::string& token = "",
                   const Path& authority = {}, const std::string& header = "",
                   const char* method = "GET");

class Fleet : public testing::Test {
 protected:
  Path home() const { return folder_.path() / "home"; }

  // Starts one of the programs, with the fleet's home.
  std::unique_ptr<Subprocess> Spawn(std::vector<std::string> command,
                                    const std::string& name) const;

  // Runs the CLI to its end, with `token_` if that is set.
  Output Temper(std::vector<std::string> arguments) const;

  // Submits a recipe, and returns its PR's number.
  std::string Submit(const std::string& recipe,
                     std::vector<std::string> flags = {}) const;

  // Makes a token, and returns its text.
  std::string Token(const std::string& name,
                    const std::string& role = "submitter");

  TempFolder folder_;
  std::string token_;
};

}  // namespace temper
