#include <algorithm>

#include "absl/time/clock.h"
#include "client/study/hypothesis_file.h"
#include "common/base/resources.h"
#include "common/spec/campaign_file.h"
#include "common/spec/recipe_file.h"
#include "common/spec/task_options.h"
#include "tests/support/testing.h"

namespace temper::client {
namespace {

TEST(ExamplesTest, EveryExampleIsValid) {
  int examples = 0;
  for (const Resource& example : AllResources()) {
    const Path path = example.path;
    if (!example.path.starts_with("examples/") || path.extension() != ".yaml") {
      continue;
    }
    ++examples;
    const std::string beside = path.parent_path() / "campaign.yaml";
    const bool has_own =
        std::ranges::count(AllResources(), beside, &Resource::path) > 0;
    // An evaluator's files are read from beside its campaign.
    const auto campaign = spec::ParseCampaign(
        FileOf(has_own ? ResourceAt(beside) : "",
               FixturePath("../../" + beside).lexically_normal()),
        spec::BuiltInTasks(), absl::Now());
    ASSERT_OK(campaign);
    const auto file = FileOf(example.content, path);
    spec::Attachments attachments{.by_name = {{"train.py", ""}}};
    if (path.stem().string().starts_with("rule")) {
      EXPECT_OK(ParseHypothesis(file, campaign->task()));
    } else if (path != beside && path.stem() != "space") {
      EXPECT_OK(spec::ParseRecipe(file, {}, *campaign, &attachments));
    }
  }
  EXPECT_GT(examples, 6);
}

}  // namespace
}  // namespace temper::client
