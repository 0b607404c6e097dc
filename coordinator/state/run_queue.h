// The queued runs, in lanes that the scheduler chooses among.
#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>

#include "temper/v1/resources.pb.h"

namespace temper::coordinator {

// Earlier tiers always go first.
enum class Tier {
  kBase,       // Every other run waits for the base model's.
  kFinal,      // It has a deadline.
  kHeldOut,    // Finishing a PR beats starting one.
  kReserved,   // Replicates on their share.
  kRequested,  // Public runs, and replicates that someone asked for.
  kPostHoc,    // With any other run that was asked for after the close.
  kIdle,
};

// A class of runs that the scheduler treats alike, apart from age and size.
struct Lane {
  // `pr` is the default message for a run of the base model.
  static Lane Of(const v1::Run& run, const v1::Pr& pr);

  auto operator<=>(const Lane&) const = default;

  Tier tier;
  int priority;
  std::string campaign;
  std::string payer;  // Empty for the campaign's own runs.
  v1::Split split;
};

// Run ids. No lane is empty.
using RunQueue = std::map<Lane, std::set<int>>;

}  // namespace temper::coordinator
