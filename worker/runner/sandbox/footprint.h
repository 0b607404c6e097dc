// A sandbox's use of processes, memory and disk, measured from outside it.
#pragma once

#include <sys/types.h>

#include "common/base/files.h"

namespace temper::sandbox {

struct Footprint {
  int processes = 0;
  int64_t memory_bytes = 0;  // Pages that they share count once.
  int64_t disk_bytes = 0;    // Includes deleted files that are still open.
  // False if the folder has very many entries, or one that cannot be entered.
  bool measurable = true;
};

// Of `root` and its descendants, and of what is in `folder`.
Footprint MeasureFootprint(pid_t root, const Path& folder);

}  // namespace temper::sandbox
