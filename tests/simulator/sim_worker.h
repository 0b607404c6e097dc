// A worker's side of the protocol, with runs that take a few calls.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/base/random.h"
#include "coordinator/state/caller.h"
#include "temper/v1/worker_service.pb.h"
#include "tests/simulator/sim_files.h"

namespace temper::coordinator {

// What only that attempt reports, so that a stored result tells whose it was.
double ScoreOf(int run, int attempt);
std::string LogOf(int run, int attempt);

inline constexpr const char* kSecretMarker = "SECRET-MARKER";
// The `idea` of a recipe that never finishes its second step.
inline constexpr const char* kStalls = "stalls";

class SimWorker {
 public:
  explicit SimWorker(Caller caller) : caller_(std::move(caller)) { Restart(); }

  void UseFiles(SimFiles& files) { files_ = &files; }

  // Its runs move on a little. They fail now and then unless `healthy`.
  v1::SyncRequest NextCall(Random& random, bool healthy);
  // A second passes, in which each run does one step of its recipe.
  v1::SyncRequest NextSecond();
  void TakeReply(const v1::SyncRequest& request, const v1::SyncResponse& reply);

  // It is killed, and a new daemon finds its spool.
  void Restart();
  // It hands its runs back, and a new daemon starts.
  v1::SyncRequest Leave();

  const Caller& caller() const { return caller_; }

 private:
  struct Job {
    v1::Assignment assignment;
    v1::Report report;
    // A result that is not reported yet, and the weights that must go first.
    std::optional<v1::Result> ended;
    Checksums weights;
  };

  void End(Job& job, v1::Result result) const;
  void Deliver(Job& job) const;
  // False if the spool no longer says which attempt it was.
  bool Recover(Job& job) const;

  Caller caller_;
  SimFiles* files_ = nullptr;
  int starts_ = 0;
  std::string id_;
  std::map<std::pair<int, int>, Job> jobs_;  // By run and attempt.
};

}  // namespace temper::coordinator
