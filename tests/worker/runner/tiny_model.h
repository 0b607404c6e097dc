// A small random model in a folder, with a vocabulary of a few words.
#pragma once

#include "common/base/json_file.h"
#include "tests/support/testing.h"
#include "worker/runner/model/model_cache.h"
#include "worker/runner/model/weights.h"

namespace temper {

// Ids: <unk> 0, <s> 1, <end> 2, <user> 3, <assistant> 4, then the letters a to
// z from 5.
class TinyModel {
 public:
  // `changes` replace keys of its config.json. With `start_token`, plain text
  // and chats begin with <s>.
  explicit TinyModel(const Json& changes = Json::object(),
                     bool start_token = false);

  const Path& path() const { return folder_.path(); }
  model::Weights Load(const ops::Placement& placement = {}) const {
    return model::ModelCache(path()).Get(placement).value();
  }

 private:
  TempFolder folder_;
};

// The logits at every position of `tokens`. [tokens, vocabulary]
at::Tensor AllLogits(const model::Weights& weights,
                     std::vector<int32_t> tokens);

double MaxDifference(const at::Tensor& a, const at::Tensor& b);

}  // namespace temper
