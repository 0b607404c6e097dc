#include "coordinator/schedule/fleet.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "common/clock.h"
#include "common/fit/estimate.h"

namespace temper {
namespace {

const v1::Recipe& RecipeOf(const State& state, const v1::Run& run) {
  return run.pr() == 0 ? v1::Recipe::default_instance()
                       : state.prs().at(run.pr()).recipe();
}

std::optional<Layout> Fit(const State& state, const v1::Run& run,
                          const v1::Machine& machine) {
  return FitRun(state.campaigns().at(run.campaign()), RecipeOf(state, run),
                machine, ForcedGpus(run));
}

// Whether `worker` lost this run's last attempt, and another could try it.
bool BelongsElsewhere(const State& state, const v1::Run& run,
                      const std::string& worker) {
  return run.lost_attempts() > 0 && run.attempt().worker() == worker &&
         std::ranges::any_of(state.workers(), [&](const auto& other) {
           return other.first != worker && !other.second.lost() &&
                  Fit(state, run, other.second.machine());
         });
}

}  // namespace

void NoteWorker(const std::string& worker, const v1::Machine& machine,
                Decision& decision) {
  v1::Worker& record = decision.change.workers.emplace_back();
  record.set_id(worker);
  *record.mutable_machine() = machine;
  *record.mutable_seen_time() = ToTimestamp(decision.now);
}

void NoteSilentWorkers(absl::Duration lease, Decision& decision) {
  for (const auto& [id, worker] : decision.state.workers()) {
    const absl::Duration silence = decision.now - ToTime(worker.seen_time());
    if (silence > absl::Hours(1)) {
      decision.change.workers_gone.push_back(id);
    } else if (silence >= lease && !worker.lost()) {
      decision.change.workers.emplace_back(worker).set_lost(true);
    }
  }
}

std::vector<const v1::Run*> RunsOfWorker(const State& state,
                                         const std::string& worker) {
  std::vector<const v1::Run*> runs;
  for (const int id : state.running()) {
    const v1::Run& run = state.runs().at(id);
    if (run.attempt().worker() == worker) runs.push_back(&run);
  }
  return runs;
}

std::optional<int> ForcedGpus(const v1::Run& run) {
  return run.has_forced_gpus() ? std::optional(run.forced_gpus())
                               : std::nullopt;
}

std::optional<Slot> NextRunFor(const State& state, const std::string& worker) {
  const auto found = state.workers().find(worker);
  if (found == state.workers().end()) return std::nullopt;
  const v1::Machine& machine = found->second.machine();
  std::vector<int> free(machine.gpus_size());
  std::iota(free.begin(), free.end(), 0);
  bool cpu_free = true;
  for (const v1::Run* run : RunsOfWorker(state, worker)) {
    cpu_free = cpu_free && !run->attempt().gpus().empty();
    for (const int gpu : run->attempt().gpus()) std::erase(free, gpu);
  }
  for (const auto& [rank, id] : state.queued()) {
    if (free.empty() && !cpu_free) break;
    const v1::Run& run = state.runs().at(id);
    const bool on_cpu = state.campaigns().at(run.campaign()).gpus() == 0;
    if (on_cpu ? !cpu_free : free.empty()) continue;
    const v1::Run* base = state.BaselineFor(run);
    if (base != nullptr && base->state() != v1::RUN_STATE_SCORED) continue;
    const std::optional<Layout> layout = Fit(state, run, machine);
    if (!layout || BelongsElsewhere(state, run, worker)) continue;
    if (layout->gpus <= std::ssize(free)) {
      free.resize(layout->gpus);
      return Slot{&run, free, layout->recompute};
    }
    free.clear();
  }
  return std::nullopt;
}

std::optional<std::string> WhatNoWorkerHas(const State& state,
                                           const v1::Run& run) {
  bool any = false;
  for (const auto& [id, worker] : state.workers()) {
    if (worker.lost()) continue;
    if (Fit(state, run, worker.machine())) return std::nullopt;
    any = true;
  }
  if (!any) return "a worker; none is connected";
  const v1::Campaign& campaign = state.campaigns().at(run.campaign());
  const int gpus = ForcedGpus(run).value_or(campaign.gpus());
  const std::string bytes = FormatBytes(
      EstimateRun(campaign.model().shape(), RecipeOf(state, run), {gpus, true})
          .memory_bytes);
  return absl::StrCat(
      "a worker that it fits: it needs ", bytes,
      gpus == 0 ? " of memory" : absl::StrCat(" on each of ", gpus, " GPUs"));
}

}  // namespace temper
