#include "tests/support/testing.h"

#include "absl/log/absl_check.h"
#include "common/spec/campaign_file.h"
#include "common/spec/recipe_file.h"
#include "google/protobuf/text_format.h"

namespace temper {

TempFolder::TempFolder()
    : path_(MakeUniqueFolder(testing::TempDir(), "temper-test-").value()) {}

Path TempFolder::Write(const std::string& name,
                       std::string_view content) const {
  ABSL_CHECK_OK(MakeFolder((path_ / name).parent_path()));
  ABSL_CHECK_OK(WriteFile(path_ / name, content, {.sync = false}));
  return path_ / name;
}

Path FixturePath(std::string_view name) { return Path(TEMPER_FIXTURES) / name; }

v1::InputFile FileOf(std::string_view content, const std::string& name) {
  v1::InputFile file;
  file.set_name(name);
  file.set_content(content);
  return file;
}

v1::Recipe RecipeOf(std::string_view yaml) {
  return spec::ParseRecipe(FileOf(yaml), {}, spec::DefaultCampaign()).value();
}

bool Eventually(const std::function<bool()>& condition) {
  const absl::Time deadline = absl::Now() + absl::Minutes(2);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(20));
  }
  return true;
}

v1::TaskSpec LineTaskSpec() {
  v1::TaskSpec spec;
  ABSL_CHECK(google::protobuf::TextFormat::ParseFromString(
      R"pb(
        name: "line"
        scorer_version: 1
        lower_is_better: true
        failure_score: 100
        metrics { name: "slope_error" on_board: true }
        recipe_options {
          name: "fault"
          default_value { integer: 0 }
          max: 7
        }
        recipe_options {
          name: "gated"
          default_value { integer: 0 }
          max: 1
        }
        recipe_options {
          name: "crash_if_secret"
          default_value { integer: 0 }
          max: 1
        }
      )pb",
      &spec));
  return spec;
}

}  // namespace temper
