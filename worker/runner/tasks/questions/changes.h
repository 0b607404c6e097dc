// A public run's tables that compare the tuned model with the base model.
#pragma once

#include <string>

#include "temper/v1/run.pb.h"
#include "worker/runner/score/quiz/quiz.h"
#include "worker/runner/score/quiz/quiz_file.h"

namespace temper::tasks::questions {

// Keeps `grades` under `name`, for later runs to compare with if this is the
// base model's.
void KeepGrades(const std::string& name, const score::Grades& grades,
                bool with_replies, v1::Detail& detail);

// Adds the tables "PREFIXwon" and "PREFIXlost", against the grades that `base`
// kept under `name`.
void AddWonAndLost(const std::string& name, const std::string& prefix,
                   const std::string& what, const score::Quiz& quiz,
                   const score::Grades& grades, const v1::Detail& base,
                   v1::Detail& detail);

// Adds the table "wrong": the questions that the model still gets wrong or, by
// likelihood, those whose reference it finds least likely.
void AddStillWrong(const score::Quiz& quiz, const score::Grades& grades,
                   bool by_likelihood, v1::Detail& detail);

// Adds the table "replies". `base` is null for the base model.
void AddSampleReplies(const score::Quiz& prompts,
                      const std::vector<std::string>& replies,
                      const v1::Detail* base, v1::Detail& detail);

}  // namespace temper::tasks::questions
