// Collective communication between the ranks of one run. Everything above this
// is the same code for one rank or many, on CPUs or GPUs.
#pragma once

#include <functional>
#include <memory>

#include "ATen/core/Tensor.h"
#include "absl/status/status.h"

namespace temper::ranks {

// Every rank must make the same calls in the same order, on contiguous tensors
// of the same shape. If a rank dies or hangs, their launcher ends them all. Not
// thread-safe.
class Collective {
 public:
  // Waits for an asynchronous call. On a CPU it blocks until the call is done.
  // On a GPU it only orders later kernels after the call. Until then, the
  // tensor must not be read or written.
  using Finish = std::function<void()>;

  virtual ~Collective() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Leaves the sum over ranks in `owner`'s tensor, and unspecified values in
  // the others'.
  [[nodiscard]] virtual Finish StartReduce(at::Tensor tensor, int owner) = 0;

  // Copies `owner`'s tensor into every other rank's.
  [[nodiscard]] virtual Finish StartBroadcast(at::Tensor tensor, int owner) = 0;

  // Tells the launcher that this rank is making progress, so that a slow rank
  // is not mistaken for a hung one.
  virtual void NoteProgress() {}

  // Leaves the same sum on every rank.
  void AllReduce(const at::Tensor& tensor) {
    StartReduce(tensor, 0)();
    StartBroadcast(tensor, 0)();
  }

  // The sum of every rank's `value`. Returns once all have called it. It stays
  // on the host, and never waits for a GPU.
  double Sum(double value);

  // The greatest, likewise.
  double Max(double value);

  // Has the first rank do `work`, such as writing files, while the others wait
  // for however long it takes. If it fails, they are left waiting.
  absl::Status OnFirst(const std::function<absl::Status()>& work);

 protected:
  // Brackets the work of OnFirst.
  virtual void SetWorkingAlone(bool /*alone*/) {}
};

std::unique_ptr<Collective> SingleRank();

}  // namespace temper::ranks
