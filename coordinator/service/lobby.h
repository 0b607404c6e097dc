// Where idle workers' calls wait. A new run wakes a few of them, not a
// thousand.
#pragma once

#include <list>
#include <map>
#include <string>

#include "absl/synchronization/mutex.h"

namespace temper {

// Thread-safe.
class Lobby {
 public:
  // A place in the lobby, for as long as it lives.
  class Seat {
   public:
    // Workers of one `kind` can take the same runs.
    Seat(Lobby& lobby, std::string kind);
    ~Seat();
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;

    // Returns whether it was woken, since the last call, before `deadline`.
    bool Wait(absl::Time deadline);

   private:
    friend Lobby;

    Lobby& lobby_;
    std::string kind_;
    std::list<Seat*>::iterator place_;
    absl::CondVar bell_;
    bool woken_ = false;
  };

  // Wakes the longest waiting of each kind. If that one is granted a run, the
  // grant wakes the next.
  void Wake();

  // Ends every wait, now and later.
  void Close();

  int size() const;

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, std::list<Seat*>> seats_;
  int size_ = 0;
  bool closed_ = false;
};

}  // namespace temper
