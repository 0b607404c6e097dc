// What a runner says as it works: the progress file and the log.
#pragma once

#include <string>

#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/progress.h"
#include "temper/v1/run.pb.h"

namespace temper::runner {

// Not thread-safe.
class Reporter {
 public:
  explicit Reporter(Path folder) : folder_(std::move(folder)) {}

  // Logs each stage, and about twenty of a training stage's losses.
  void Report(const Progress& progress);

  void Finish(const v1::Outcome& outcome) const;

 private:
  void Log(std::string_view line) const;

  Path folder_;
  absl::Time start_ = absl::Now();
  absl::Time written_ = absl::InfinitePast();
  std::string stage_;
};

}  // namespace temper::runner
