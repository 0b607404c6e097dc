// The three stages of a run, and the questions that the CLI asks a runner.
#pragma once

#include <exception>
#include <vector>

#include "absl/time/time.h"
#include "worker/tasks/task.h"

namespace temper {

// One command on one run folder. Every rank makes the same call.
struct Invocation {
  const std::vector<KnownTask>& tasks;
  v1::Job job;
  Path folder;
  Placement placement;
  Collective& ranks;
  ProgressFn progress;
  Path checkpoints;
  absl::Duration checkpoint_every;
};

// The commands are:
//   prepare   the topology seed to rows in the folder
//   train     those rows and the training seed to weights/
//   score     weights/ to a score
//   run       all three
//   merge     the job's adapter and the base model to weights/
//   inspect   checks the campaign; answer.json is its BaseModel
//   shape     the same from config.json alone, with no hash
//   fetch     fills the model cache; answer.json says where
//   topology  answer.json is the problem as drawn
//   tokens    answer.json has the first rows as the loss sees them
// A failure is returned in the result, with its code.
v1::Result Execute(std::string_view command, const Invocation& invocation);

// The failure that an exception from libtorch or the standard library means.
v1::Result ResultOfException(const std::exception_ptr& thrown);

}  // namespace temper
