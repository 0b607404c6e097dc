#include "coordinator/service/lobby.h"

#include <utility>

namespace temper {

Lobby::Seat::Seat(Lobby& lobby, std::string kind)
    : lobby_(lobby), kind_(std::move(kind)) {
  const absl::MutexLock lock(lobby_.mutex_);
  std::list<Seat*>& row = lobby_.seats_[kind_];
  place_ = row.insert(row.end(), this);
  ++lobby_.size_;
}

Lobby::Seat::~Seat() {
  const absl::MutexLock lock(lobby_.mutex_);
  std::list<Seat*>& row = lobby_.seats_[kind_];
  row.erase(place_);
  --lobby_.size_;
  if (row.empty()) {
    lobby_.seats_.erase(kind_);
  } else if (woken_) {
    // The call was meant for whoever is still here.
    row.front()->woken_ = true;
    row.front()->bell_.Signal();
  }
}

bool Lobby::Seat::Wait(absl::Time deadline) {
  const absl::MutexLock lock(lobby_.mutex_);
  while (!woken_ && !lobby_.closed_ &&
         !bell_.WaitWithDeadline(&lobby_.mutex_, deadline)) {
  }
  return std::exchange(woken_, false);
}

void Lobby::Wake() {
  const absl::MutexLock lock(mutex_);
  for (const auto& [kind, row] : seats_) {
    row.front()->woken_ = true;
    row.front()->bell_.Signal();
  }
}

void Lobby::Close() {
  const absl::MutexLock lock(mutex_);
  closed_ = true;
  for (const auto& [kind, row] : seats_) {
    for (Seat* seat : row) seat->bell_.Signal();
  }
}

int Lobby::size() const {
  const absl::MutexLock lock(mutex_);
  return size_;
}

}  // namespace temper
