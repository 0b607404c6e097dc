// Flags that several commands take, so that they read the same in each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/commands/command.h"

namespace temper::client {

void AddPrNumber(CLI::App& app, int& pr);
void AddCampaignName(CLI::App& app, std::string& name,
                     const char* flag = "--campaign");
void AddCampaignFile(CLI::App& app, std::string& path);
// --set.
CLI::Option* AddChanges(CLI::App& app, std::vector<std::string>& changes,
                        const char* description);
// RECIPE, and --set.
void AddRecipe(CLI::App& app, std::string& file,
               std::vector<std::string>& overrides);
void AddRuns(CLI::App& app, std::optional<int>& runs, const char* description,
             int fewest = 1);
void AddAuthor(CLI::App& app, std::string& author);

// For a command about one PR.
struct PrFlags : CommandFlags {
  void AddTo(CLI::App& app) override { AddPrNumber(app, pr); }
  int pr = 0;
};

// For a command about one campaign of the coordinator's.
struct CampaignFlags : CommandFlags {
  void AddTo(CLI::App& app) override { AddCampaignName(app, campaign); }
  std::string campaign;
};

// For a command that needs no server, and reads a campaign's file.
struct CampaignFileFlags : CommandFlags {
  void AddTo(CLI::App& app) override { AddCampaignFile(app, campaign); }
  std::string campaign;
};

}  // namespace temper::client
