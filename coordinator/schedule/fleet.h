// The workers, and which run each has room for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/schedule/decision.h"

namespace temper {

// Records that `worker` has just called.
void NoteWorker(const std::string& worker, const v1::Machine& machine,
                Decision& decision);

// A worker is lost after a lease of silence, and forgotten after an hour.
void NoteSilentWorkers(absl::Duration lease, Decision& decision);

std::vector<const v1::Run*> RunsOfWorker(const State& state,
                                         const std::string& worker);

std::optional<int> ForcedGpus(const v1::Run& run);

struct Slot {
  const v1::Run* run;
  std::vector<int> gpus;
  bool recompute;
};

// The first queued run that `worker` can start now, with the fewest GPUs that
// it fits. A worker takes one run on its CPU at a time. While a run waits for
// more of this worker's GPUs to come free, none behind it may take them.
std::optional<Slot> NextRunFor(const State& state, const std::string& worker);

// What `run` is waiting for if it fits none of the workers there are.
std::optional<std::string> WhatNoWorkerHas(const State& state,
                                           const v1::Run& run);

}  // namespace temper
