#include "client/examples.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "common/base/resources.h"
#include "common/spec/campaign_file.h"

namespace temper::client {
namespace {

std::string FolderFor(std::string_view task, std::string_view model) {
  return absl::StrCat(task, model.empty() || model == spec::kPracticeModel
                                ? "/practice"
                                : "/smollm2");
}

}  // namespace

ExampleFolder ExampleFiles(std::string_view folder) {
  const std::string prefix = absl::StrCat("examples/", folder, "/");
  ExampleFolder files;
  for (const Resource& example : AllResources()) {
    if (example.path.starts_with(prefix)) {
      files.emplace(example.path.substr(prefix.size()), example.content);
    }
  }
  return files;
}

ExampleFolder ExampleFiles(std::string_view task, std::string_view model) {
  return ExampleFiles(FolderFor(task, model));
}

bool IsExampleRecipe(std::string_view name) {
  return name.ends_with(".yaml") && name != "campaign.yaml" &&
         name != "space.yaml";
}

std::vector<v1::SubmitRequest> ExampleSubmissions(
    const v1::Campaign& campaign) {
  const std::string folder =
      FolderFor(campaign.task().name(), campaign.model().name());
  std::vector<v1::SubmitRequest> requests;
  for (const auto& [name, content] : ExampleFiles(folder)) {
    if (!IsExampleRecipe(name)) continue;
    v1::SubmitRequest& request = requests.emplace_back();
    request.set_campaign(campaign.name());
    request.mutable_recipe()->set_name(
        absl::StrCat("examples/", folder, "/", name));
    request.mutable_recipe()->set_content(content);
    request.set_author("demo");
  }
  return requests;
}

}  // namespace temper::client
