// A fleet whose runner really trains, on the line task.
#pragma once

#include "coordinator/coordinator.h"
#include "tests/support/fleet.h"

namespace temper {

// Its coordinator runs in this process,
// since only there is that task known.
class LineFleet : public Fleet {
 protected:
  void SetUp() override;

  // Starts the coordinator, always on the same port.
  void StartCoordinator();
  std::unique_ptr<Subprocess> StartWorker() const;

  // Waits until the PR's run of that index is held at its gate.
  bool AwaitGate(const std::string& pr, int run) const;

  FakeClock clock_;
  int port_ = RestartablePort();
  std::unique_ptr<coordinator::Coordinator> coordinator_;
};

}  // namespace temper
