// A worker's side of the protocol, with runs that take a few calls.
#pragma once

#include <map>
#include <string>

#include "common/base/random.h"
#include "coordinator/state/caller.h"
#include "temper/v1/worker_service.pb.h"

namespace temper::coordinator {

// What only that attempt reports, so that a stored result tells whose it was.
double ScoreOf(int run, int attempt);
std::string LogOf(int run, int attempt);

inline constexpr const char* kSecretMarker = "SECRET-MARKER";

class SimWorker {
 public:
  explicit SimWorker(Caller caller) : caller_(std::move(caller)) { Restart(); }

  // Its runs move on a little. They fail now and then unless `healthy`.
  v1::SyncRequest NextCall(Random& random, bool healthy);
  void TakeReply(const v1::SyncRequest& request, const v1::SyncResponse& reply);

  // It is killed, and a new daemon finds its spool.
  void Restart();
  // It hands its runs back, and a new daemon starts.
  v1::SyncRequest Leave();

  const Caller& caller() const { return caller_; }

 private:
  struct Job {
    v1::Report report;
    bool secret = false;
  };

  Caller caller_;
  int starts_ = 0;
  std::string id_;
  std::map<std::pair<int, int>, Job> jobs_;  // By run and attempt.
};

}  // namespace temper::coordinator
