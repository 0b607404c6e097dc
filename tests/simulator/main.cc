// temper-simulator --seeds N    runs seeds 1 to N
// temper-simulator --seed S     replays one, step by step
#include <cstdio>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "tests/simulator/simulation.h"

int main(int argc, char** argv) {
  uint64_t last = 0;
  const std::string flag = argc == 3 ? argv[1] : "";
  if ((flag != "--seed" && flag != "--seeds") ||
      !absl::SimpleAtoi(argv[2], &last)) {
    absl::FPrintF(stderr, "usage: temper-simulator --seeds N | --seed S\n");
    return 2;
  }
  const bool replay = flag == "--seed";
  temper::coordinator::Tally tally;
  for (uint64_t seed = replay ? last : 1; seed <= last; ++seed) {
    const absl::Status status =
        temper::coordinator::Simulate(seed, replay, tally);
    if (status.ok()) continue;
    absl::PrintF("seed %d, %s\nreplay it with: temper-simulator --seed %d\n",
                 seed, status.message(), seed);
    return 1;
  }
  for (const auto& [what, count] : tally) {
    absl::PrintF("%8d  %s\n", count, what);
  }
  absl::PrintF("The promise held.\n");
  return 0;
}
