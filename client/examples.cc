#include "client/examples.h"

#include "absl/strings/str_cat.h"
#include "common/input/campaign_file.h"
#include "common/resources.h"

namespace temper {

std::vector<v1::SubmitRequest> ExampleSubmissions(
    const v1::Campaign& campaign) {
  const std::string folder = absl::StrCat(
      "examples/", campaign.task().name(), "/",
      campaign.model().name() == kPracticeModel ? "practice/" : "smollm2/");
  std::vector<v1::SubmitRequest> requests;
  for (const Resource& example : AllResources()) {
    if (!example.path.starts_with(folder) ||
        example.path.ends_with("/campaign.yaml")) {
      continue;
    }
    v1::SubmitRequest& request = requests.emplace_back();
    request.set_campaign(campaign.name());
    request.mutable_recipe()->set_name(example.path);
    request.mutable_recipe()->set_content(example.content);
    request.set_author("demo");
  }
  return requests;
}

}  // namespace temper
