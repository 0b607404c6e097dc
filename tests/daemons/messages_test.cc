// What the CLI says of a campaign that is paused, or has ended.
#include "tests/daemons/puppet_fleet.h"

namespace temper {
namespace {

using testing::HasSubstr;
using Messages = PuppetFleet;

TEST_F(Messages, ACampaignThatEndedWithNoFinalistSaysSoAndCannotBeResumed) {
  Start();
  const auto worker = StartWorker();
  ASSERT_EQ(Temper({"campaign", "close", "--wait"}).code, 0);
  const std::string report =
      Temper({"report", "-", "--format", "markdown"}).out;
  EXPECT_THAT(report, HasSubstr("ended with no finalist"));
  EXPECT_THAT(report, testing::Not(HasSubstr("rovisional")));
  const Output resumed = Temper({"campaign", "resume"});
  EXPECT_EQ(resumed.code, 1);
  EXPECT_THAT(resumed.errors, HasSubstr("has ended, and cannot be reopened"));
}

TEST_F(Messages, WaitingForAPausedCampaignSaysWhatWouldLetItEnd) {
  Start();
  Submit("{lr: 1, steps: 1}");
  ASSERT_EQ(Temper({"campaign", "pause"}).code, 0);
  const Output closed = Temper({"campaign", "close", "--wait"});
  EXPECT_EQ(closed.code, 1);
  EXPECT_THAT(closed.errors, HasSubstr("`temper campaign resume c`"));
}

TEST_F(Messages, AnUnknownSubcommandIsNamed) {
  for (const char* parent : {"campaign", "token"}) {
    const Output unknown = Temper({parent, "nonsense"});
    EXPECT_EQ(unknown.code, 2);
    EXPECT_THAT(unknown.errors, HasSubstr("has no subcommand 'nonsense'"));
    EXPECT_THAT(Temper({parent}).errors, HasSubstr("create"));
  }
}

}  // namespace
}  // namespace temper
