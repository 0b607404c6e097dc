// What a caller may see of each record. Replies, events, the board and the page
// all pass through here, so secrecy is decided in one place.
#pragma once

#include "coordinator/schedule/state.h"

namespace temper {

enum class Role { kSubmitter, kWorker, kAdmin };

// Use it only while `state` is held still.
class View {
 public:
  View(const State& state, Role role) : state_(state), role_(role) {}

  // Never with its secret. Only a worker gets the contents of its data files.
  v1::Campaign Of(const v1::Campaign& campaign) const;

  // A held-out run keeps only the task's listed metrics and notes, to three
  // decimals, or a fixed failure code. A sealed run keeps no outcome. An admin
  // sees the same, so that no one is shown a secret without asking for it.
  v1::Run Of(const v1::Run& run) const;

  // With its state and runs.
  v1::Pr Of(const v1::Pr& pr) const;

  // The losses and the curve, of a public run only.
  v1::Detail Of(const v1::Run& run, const v1::Detail& detail) const;

  // With its runs.
  v1::Worker Of(const v1::Worker& worker) const;

  v1::Event Of(const v1::Event& event) const;

  // PERMISSION_DENIED for a secret run's log, except to an admin.
  absl::Status MayReadLog(const v1::Run& run) const;

  // Only a public run's weights ever leave its worker.
  static bool KeepsWeights(const v1::Run& run) {
    return run.pr() != 0 && run.split() == v1::SPLIT_PUBLIC;
  }

  const State& state() const { return state_; }

 private:
  const State& state_;
  Role role_;
};

}  // namespace temper
