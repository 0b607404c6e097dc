// Ending one campaign's final by its deadline.
#pragma once

#include <optional>
#include <vector>

#include "coordinator/state/decision.h"

namespace temper::coordinator {

// What the final is being planned around. It is kept in memory between ticks.
class FinalPlan {
 public:
  // Notes the fleet's capacity. `settled` is false while workers are still
  // reconnecting after a restart. `steady` is a time on the steady clock.
  void NoteDevices(int devices, bool settled, absl::Time steady);

  // How many the final can count on, or 0 if that is not known. It is the peak
  // of the last ten minutes, because closing cannot be undone and capacity dips
  // briefly while workers reconnect, restart or are in quarantine.
  int devices() const { return settled_ ? peak_ : 0; }

  // If a PR has just risen among the leaders, and is so slow that the final
  // would no longer fit, makes it post-hoc and returns true. The leaders that
  // were planned for stay, however short time gets.
  bool KeepOutSlowNewcomer(const v1::Campaign& campaign, Decision& decision);

  // Whether the campaign must now close or, if it has, start its final. During
  // the final, whether other runs must give way to it.
  bool IsPressed(const v1::Campaign& campaign, const Decision& decision) const;

 private:
  int peak_ = 0;
  absl::Time peak_time_;
  bool settled_ = false;
  std::optional<std::vector<int>> finalists_;
};

// For a final that is pressed. A finalist with its own trainer could drag out
// its sealed runs, so it forfeits the rest if one stalls, or takes twice its
// usual time.
void ForfeitDraggingTrainers(const v1::Campaign& campaign, Decision& decision);

}  // namespace temper::coordinator
