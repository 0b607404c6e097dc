// Limits that more than one program must know. docs/security.md lists them all.
#pragma once

#include <cstdint>

namespace temper {

// Of one run's log, over all its attempts. The rest is dropped, with a notice.
inline constexpr int64_t kMaxLogBytes = 64 << 20;

// Held-out runs that a PR's author may ask for. Others' hypotheses may add as
// many again.
inline constexpr int kMaxHeldOutRuns = 64;

// Held-out topologies of one campaign.
inline constexpr int kMaxTopologies = 2 * kMaxHeldOutRuns;

// PRs of one study.
inline constexpr int kMaxConditions = 1024;

inline constexpr int kMaxPriority = 100;

// Of a recipe's prose. An idea's name is as long as a title.
inline constexpr int kMaxTitleBytes = 300;
inline constexpr int kMaxHypothesisBytes = 20'000;

// The prefix of a rate-limit error. The call can be retried.
inline constexpr const char* kTooManyCalls = "too many calls";

}  // namespace temper
