// What a LoRA run stores, and what each kind of client gets back.
#include "client/connection.h"
#include "common/base/digest.h"
#include "common/base/home.h"
#include "common/net/transfer.h"
#include "common/run/adapter_folder.h"
#include "tests/support/fleet.h"

namespace temper {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class AdapterTest : public Fleet {
 protected:
  void Train(const std::string& compute) {
    up_ = Spawn({"temper", "up", "--port", "0", "--http-port", "0"}, "up");
    ASSERT_TRUE(Eventually([&] { return Exists(home() / kAddressFile); }));
    campaign_ = folder_.Write(
        "c.yaml", "{replicate_share: 0, options: {panel_items: 20}, compute: " +
                      compute + "}");
    ASSERT_EQ(Temper({"campaign", "create", campaign_}).code, 0);
    Submit("{lr: 3e-3, steps: 30, lora: {rank: 4}}", {"--wait"});
  }

  std::string DigestOf(const std::string& name) const {
    return Sha256OfFile(folder_.path() / name / "model.safetensors").value();
  }

  std::unique_ptr<Subprocess> up_;
  Path campaign_;
};

TEST_F(AdapterTest, OnlyTheAdapterIsStoredAndItIsWhatWasScored) {
  Train("bf16");
  EXPECT_EQ(Temper({"campaign", "show", "--json"}).json()["compute"], "bf16");
  EXPECT_THAT(ListFolder(home() / kWeightStoreFolder / WeightsName(3, 1)),
              ElementsAre(run::kAdapterConfigFile, run::kAdapterFile));

  const Path adapter = folder_.path() / "adapter";
  const Json exported =
      Temper({"export", "1", adapter, "--adapter", "--json"}).json();
  EXPECT_EQ(ReadJsonObject(adapter / run::kAdapterConfigFile)
                ->at("base_model_name_or_path"),
            "practice");
  const Json again =
      Temper({"score", adapter, "--campaign", campaign_, "--json"}).json();
  for (const auto& [name, value] : exported["metrics"].items()) {
    EXPECT_NEAR(again["metrics"][name], value, 1e-9) << name;
  }
  // Merging rounds none of the change away, unless a narrower type is asked
  // for.
  EXPECT_EQ(Temper({"export", "1", folder_.path() / "whole", "--json"})
                .json()["rounded_away"],
            0);
  EXPECT_EQ(ReadJsonObject(folder_.path() / "whole/config.json")->at("dtype"),
            "float32");
  EXPECT_THAT(
      Temper({"export", "1", folder_.path() / "merged/", "--dtype", "bf16"})
          .out,
      testing::ContainsRegex("rounding, whose error is [0-9.]+%"));
  EXPECT_EQ(ReadJsonObject(folder_.path() / "merged/config.json")->at("dtype"),
            "bfloat16");
}

TEST_F(AdapterTest, ClientsThatCannotMergeStillGetAModelFolder) {
  Train("fp32");
  ASSERT_EQ(Temper({"export", "1", folder_.path() / "here"}).code, 0);

  // As a client-only installation, which has no runner.
  setenv("TEMPER_RUNNER", "/no/runner", 1);
  const Output bare = Temper({"export", "1", folder_.path() / "bare"});
  unsetenv("TEMPER_RUNNER");
  ASSERT_EQ(bare.code, 0) << bare.errors;
  EXPECT_EQ(DigestOf("bare"), DigestOf("here"));

  // As a program that knows nothing of adapters.
  net::FolderReceiver receiver(folder_.path() / "old");
  v1::Run run;
  run.set_pr(1);
  ASSERT_OK(client::Connection(LocalEndpoint(home(), "admin").value())
                .GetWeights(run, /*accept_adapter=*/false,
                            [&](const v1::FileChunk& chunk) {
                              return receiver.Add(chunk);
                            }));
  ASSERT_OK(receiver.Finish());
  EXPECT_EQ(DigestOf("old"), DigestOf("here"));

  Submit("{lr: 3e-3, steps: 1}", {"--wait"});
  EXPECT_THAT(
      Temper({"export", "2", folder_.path() / "full", "--adapter"}).errors,
      HasSubstr("not stored as a LoRA adapter"));
  EXPECT_FALSE(Exists(folder_.path() / "full"));
}

}  // namespace
}  // namespace temper
