#include "tests/simulator/simulation.h"

#include "tests/simulator/race.h"
#include "tests/simulator/storm.h"

namespace temper::coordinator {

absl::Status Simulate(uint64_t seed, bool trace, Tally& tally) {
  World world(seed, trace, tally);
  RETURN_IF_ERROR(world.Boot());
  const bool race = world.OneIn(3);
  world.Note(race ? "races" : "storms");
  return race ? RunRace(world) : RunStorm(world);
}

}  // namespace temper::coordinator
