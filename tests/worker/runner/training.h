// Training a tiny model in this process, on ranks that are threads.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/train/language_objective.h"
#include "worker/runner/train/loop.h"

namespace temper {

// The rows serve as the KL transcripts too.
train::LanguageObjective MakeObjective(const TinyModel& model,
                                       const v1::Recipe& recipe,
                                       ops::Placement placement,
                                       const std::vector<text::Sequence>& rows);

// On rows with 1, 3, 20 and 50 targets.
train::LanguageObjective MakeObjective(const TinyModel& model,
                                       const v1::Recipe& recipe,
                                       ops::Placement placement = {});

// Calls `work` on `count` threads, and waits for them.
void OnRanks(int count, const std::function<void(ranks::Collective&)>& work);

// Copies of what trains.
ops::Tensors TrainedValues(train::Objective& objective);

}  // namespace temper
