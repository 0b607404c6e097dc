// What a public run shows of its model beside the base model.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "temper/v1/run.pb.h"
#include "worker/score/quiz.h"
#include "worker/score/quiz_file.h"
#include "worker/score/readout.h"
#include "worker/text/rows.h"

namespace temper {

// Keeps `marks` under `name`, for later runs to compare with if this is the
// base model's.
void KeepMarks(const std::string& name, const Marks& marks, bool with_replies,
               v1::Detail& detail);

// Adds the tables "PREFIXwon" and "PREFIXlost", against the marks that `base`
// kept under `name`.
void AddWonAndLost(const std::string& name, const std::string& prefix,
                   const std::string& what, const Quiz& quiz,
                   const Marks& marks, const v1::Detail& base,
                   v1::Detail& detail);

// Has the model reply to `prompts`, and adds the table "replies". `base` is
// null for the base model.
absl::Status AddSampleReplies(const Quiz& prompts, const Marking& marking,
                              const RowEncoder& encoder, const Readout& model,
                              const v1::Detail* base, v1::Detail& detail);

}  // namespace temper
