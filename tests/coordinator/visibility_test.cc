#include "coordinator/view/visibility.h"

#include "common/spec/campaign_file.h"
#include "coordinator/view/view.h"
#include "temper/v1/job.pb.h"
#include "tests/support/testing.h"

namespace temper::coordinator {
namespace {

TEST(VisibilityTest, EveryFieldOfEveryShownRecordIsClassified) {
  for (const auto* record :
       {v1::Campaign::descriptor(), v1::Pr::descriptor(), v1::Run::descriptor(),
        v1::Detail::descriptor(), v1::Worker::descriptor(),
        v1::Event::descriptor(), v1::Token::descriptor(),
        v1::Launch::descriptor()}) {
    EXPECT_THAT(UnclassifiedFields(*record), testing::IsEmpty())
        << "declare them in coordinator/view/visibility.cc";
  }
}

TEST(VisibilityTest, WhatNobodyDeclaredIsReportedAndHidden) {
  EXPECT_THAT(UnclassifiedFields(*v1::Seeds::descriptor()),
              testing::Contains("temper.v1.Seeds.topology"));
  v1::Seeds seeds;
  seeds.set_topology(7);
  HideUndeclared(seeds);
  EXPECT_EQ(seeds.ByteSizeLong(), 0U);
}

TEST(VisibilityTest, OnlyHeldOutWorkersGetAFileThatPublicRunsDoNotNeed) {
  v1::Campaign campaign = spec::DefaultCampaign();

  for (const char* name : {"panel", "secret_panel"}) {
    *(*campaign.mutable_options())[name].mutable_file() = FileOf("x", name);
  }
  const State state;
  const auto given = [&](v1::Role role) {
    const v1::Campaign shown =
        View(state, role, absl::UnixEpoch()).Of(campaign);
    EXPECT_EQ(shown.options().at("secret_panel").file().name(), "secret_panel");
    return shown.options().at("panel").file().content() + "," +
           shown.options().at("secret_panel").file().content();
  };
  EXPECT_EQ(given(v1::ROLE_ADMIN), ",");
  EXPECT_EQ(given(v1::ROLE_WORKER), "x,");
  EXPECT_EQ(given(v1::ROLE_HELDOUT_WORKER), "x,x");
}

}  // namespace
}  // namespace temper::coordinator
