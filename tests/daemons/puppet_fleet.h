// A real coordinator and real workers, whose runner is tests/puppet/.
#pragma once

#include "client/connection.h"
#include "tests/support/fleet.h"

namespace temper {

class PuppetFleet : public Fleet {
 protected:
  static constexpr const char* kGated = "{lr: 0.5, steps: 20, idea: gate}";

  // Starts the coordinator, on its previous ports if it had any.
  void StartCoordinator(std::vector<std::string> flags = {});
  // The same, with a campaign "c" of these keys and no replicates.
  void Start(const std::string& campaign = "replicate_share: 0",
             const std::vector<std::string>& flags = {});
  void KillCoordinator();

  // `environment` has NAME=VALUE words.
  std::unique_ptr<Subprocess> StartWorker(
      const std::string& name = "w", std::vector<std::string> environment = {},
      const std::vector<std::string>& flags = {}) const;

  client::Connection Admin() const;
  // Without a process for each call, for tests that make many.
  static absl::StatusOr<v1::SubmitResponse> Send(
      client::Connection& connection, const std::string& recipe,
      const std::string& request_id = "");
  v1::Pr PrNow(int number) const;
  // Each waits, and says whether it came to pass.
  bool Reaches(int pr, v1::PrState state) const;
  bool IsAtGate(int pr, int run = 0) const;
  bool QueueEmpties() const;
  // How many events of that kind each run has.
  std::map<int, int> CountEvents(v1::EventKind kind) const;

  void CloseGate() const { folder_.Write("home/gate", ""); }
  void OpenGate() const { RemoveAll(home() / "gate"); }
  // The address of a path on the HTTP port.
  std::string Url(const std::string& path) const;

  std::unique_ptr<Subprocess> coordinator_;
  std::string port_ = std::to_string(RestartablePort());
};

}  // namespace temper
