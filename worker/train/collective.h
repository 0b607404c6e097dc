// How the ranks of one run talk. Everything above this is the same code for
// one rank or many.
#pragma once

#include <functional>
#include <memory>

#include "ATen/core/Tensor.h"
#include "absl/status/status.h"

namespace temper {

// Every rank must make the same calls in the same order, on contiguous tensors
// of the same shape. A failure ends all ranks. Not thread-safe.
class Collective {
 public:
  virtual ~Collective() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Leaves the sum over ranks in `owner`'s tensor, and anything in the others'.
  virtual void Reduce(at::Tensor tensor, int owner) = 0;

  // Copies `owner`'s tensor into every other rank's.
  virtual void Broadcast(at::Tensor tensor, int owner) = 0;

  // Leaves the same sum on every rank.
  void AllReduce(const at::Tensor& tensor) {
    Reduce(tensor, 0);
    Broadcast(tensor, 0);
  }

  // The sum of every rank's `value`. Returns once all have called it.
  double Sum(double value);

  // Has the first rank do `work`, such as writing files, while the others wait.
  // If it fails, they are left waiting.
  absl::Status OnFirst(const std::function<absl::Status()>& work);
};

std::unique_ptr<Collective> SingleRank();

// Joins the ranks that mpiexec started. At most once a process.
std::unique_ptr<Collective> JoinMpiRanks();

}  // namespace temper
