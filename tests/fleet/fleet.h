// Temper's real programs, in a home of their own on loopback.
#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "common/json_file.h"
#include "common/subprocess.h"
#include "coordinator/coordinator.h"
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

  TempFolder folder_;
  std::string token_;
};

// A fleet with the line task's campaign. Its coordinator runs in this process,
// since only there is that task known.
class LineFleet : public Fleet {
 protected:
  void SetUp() override;

  // Starts the coordinator, on its previous port if it had one.
  void StartCoordinator();
  std::unique_ptr<Subprocess> StartWorker() const;

  // Waits until the PR's run of that index is held at its gate.
  bool AwaitGate(const std::string& pr, int run) const;

  FakeClock clock_;
  int port_ = 0;
  std::unique_ptr<Coordinator> coordinator_;
};

}  // namespace temper
