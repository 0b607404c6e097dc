#include "client/commands/command.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace temper::client {
namespace {

const char* HeadingOf(Topic topic) {
  switch (topic) {
    case Topic::kStart:
      return "Getting started";
    case Topic::kNoServer:
      return "Trying a recipe with no server";
    case Topic::kSearch:
      return "Running a search";
    case Topic::kResults:
      return "Reading results";
    case Topic::kAgents:
      return "Working with agents and git";
    case Topic::kFleet:
      break;
  }
  return "Operating a fleet";
}

}  // namespace

Command::Command(CommandInfo info) noexcept : info_(info) {
  Registry().push_back(this);
}

std::vector<const Command*>& Command::Registry() {
  static auto* const commands = new std::vector<const Command*>;
  return *commands;
}

void Command::AddAll(CLI::App& app, OutputFormat& format, Action& chosen) {
  constexpr const char* kJsonHelp = "Print one JSON document";
  app.add_flag("--json", format.json, kJsonHelp);
  std::vector<const Command*> commands = Registry();
  // Subcommands go last, since their parents must exist.
  std::ranges::sort(commands, {}, [](const Command* command) {
    const CommandInfo& info = command->info_;
    return std::tuple(std::ranges::count(info.name, ' '), info.topic,
                      info.name);
  });
  for (const Command* command : commands) {
    const CommandInfo& info = command->info_;
    const std::vector<std::string> words = absl::StrSplit(info.name, ' ');
    CLI::App& parent = words.size() == 1 ? app : *app.get_subcommand(words[0]);
    CLI::App& added =
        *parent.add_subcommand(words.back(), std::string(info.summary));
    added.group(words.size() == 1 ? HeadingOf(info.topic) : "Subcommands");
    added.footer(absl::StrCat("Example: temper ", info.example));
    if (!command->add_flags_) {
      added.require_subcommand(1);
      continue;
    }
    added.add_flag("--json", format.json, kJsonHelp);
    added.callback(
        [&chosen, action = command->add_flags_(added)] { chosen = action; });
  }
}

}  // namespace temper::client
