// temper-simulator --seeds N [--from S]    runs N seeds, from 1 or from S
// temper-simulator --seed S                replays one, step by step
#include <cstdio>

#include "CLI/CLI.hpp"
#include "absl/strings/str_format.h"
#include "tests/simulator/simulation.h"

int main(int argc, char** argv) {
  CLI::App app("Checks the fleet's promises in seeded histories");
  uint64_t first = 1;
  uint64_t count = 1;
  app.add_option("--seeds", count, "How many histories to run");
  app.add_option("--from", first, "The first seed");
  const CLI::Option* replay =
      app.add_option("--seed", first, "Replay one history, step by step");
  app.require_option(1, 2);
  CLI11_PARSE(app, argc, argv);
  temper::coordinator::Tally tally;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    const absl::Status status =
        temper::coordinator::Simulate(seed, !replay->empty(), tally);
    if (status.ok()) continue;
    absl::PrintF("seed %d, %s\nreplay it with: temper-simulator --seed %d\n",
                 seed, status.message(), seed);
    return 1;
  }
  for (const auto& [what, times] : tally) {
    absl::PrintF("%8d  %s\n", times, what);
  }
  absl::PrintF("The promise held.\n");
  return 0;
}
