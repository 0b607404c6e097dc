// A fleet with the practice model's questions, and some secret ones.
#pragma once

#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/examples.h"
#include "common/base/home.h"
#include "tests/support/fleet.h"

namespace temper {

// In the secret questions alone.
inline constexpr const char* kMarker = "kettles igloos jazz";

class QuestionsTest : public Fleet {
 protected:
  void SetUp() override {
    for (const auto& [name, content] :
         client::ExampleFiles("questions/practice")) {
      folder_.Write(name, content);
    }
    std::string secret = "question,answer\n";
    for (const char* word : {"red", "blue", "green", "pink", "tin", "iron"}) {
      absl::StrAppend(&secret, kMarker, " say ", word, ",", word, "\n");
    }
    folder_.Write("secret.csv", secret);
  }

  Path Campaign(const std::string& options) const {
    const Json model = Temper({"fetch", "practice", "--json"}).json()["folder"];
    return folder_.Write(
        "c.yaml",
        absl::StrCat(
            "{task: questions, replicate_share: 0, sealed_runs: 3, model: ",
            model.dump(), ", options: {panel_items: 10, ", options, "}}"));
  }

  // A worker with a cache of its own, in the folder `name`.
  std::unique_ptr<Subprocess> StartWorker(const std::string& name,
                                          const std::string& role) {
    token_ = Token(name, role);
    auto worker = Spawn(
        {"/usr/bin/env", "TEMPER_CACHE=" + (folder_.path() / name).string(),
         SiblingProgram("temper-worker"), "--name", name, "--threads", "1"},
        name);
    token_.clear();
    return worker;
  }

  // The data files that a worker keeps.
  std::string KeptBy(const std::string& name) const {
    std::string all;
    const Path folder = folder_.path() / name / "data";
    for (const std::string& file : ListFolder(folder)) {
      all += ReadFile(folder / file).value();
    }
    return all;
  }
};

}  // namespace temper
