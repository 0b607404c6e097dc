#include "client/commands/shared_flags.h"

#include "client/default_campaign.h"
#include "common/base/limits.h"

namespace temper::client {

void AddPrNumber(CLI::App& app, int& pr) {
  app.add_option("N", pr, "The PR's number")->required();
}

void AddCampaignName(CLI::App& app, std::string& name, const char* flag) {
  app.add_option(flag, name,
                 "The campaign; by default TEMPER_CAMPAIGN, the one of "
                 "./campaign.yaml, or the only open one")
      ->type_name("NAME");
}

void AddCampaignFile(CLI::App& app, std::string& path) {
  path = DefaultCampaignFile();
  app.add_option(
         "--campaign", path,
         "A campaign file; by default, the matching game on the practice model")
      ->type_name("FILE");
}

CLI::Option* AddChanges(CLI::App& app, std::vector<std::string>& changes,
                        const char* description) {
  return app.add_option("--set", changes, description)
      ->type_name("K=V")
      ->allow_extra_args(false);
}

void AddRecipe(CLI::App& app, std::string& file,
               std::vector<std::string>& overrides) {
  app.add_option("RECIPE", file, "A YAML or JSON file")->required();
  AddChanges(app, overrides, "Override one key of the recipe; may be repeated");
}

void AddRuns(CLI::App& app, std::optional<int>& runs, const char* description,
             int fewest) {
  app.add_option("--runs", runs, description)
      ->type_name("K")
      ->check(CLI::Range(fewest, kMaxHeldOutRuns).description(""));
}

void AddAuthor(CLI::App& app, std::string& author) {
  app.add_option("--author", author,
                 "The author's name. Only an admin can choose it; otherwise it "
                 "is the token's name");
}

}  // namespace temper::client
