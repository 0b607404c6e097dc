#include "client/commands/command.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"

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

// CLI11's own message would not name the word that it did not know.
void RequireSubcommand(CLI::App& parent, Command::Action& chosen) {
  auto words = std::make_shared<std::vector<std::string>>();
  parent.require_subcommand(0, 1);
  parent.add_option("WORDS", *words)->group("");
  parent.callback([&parent, &chosen, words] {
    if (words->empty() && !parent.get_subcommands().empty()) return;
    std::vector<std::string> known;
    for (const CLI::App* command : std::as_const(parent).get_subcommands({})) {
      known.push_back(command->get_name());
    }
    const std::string problem = absl::StrCat(
        "`temper ", parent.get_name(), "` ",
        words->empty()
            ? "needs a subcommand: " + absl::StrJoin(known, ", ")
            : absl::StrCat("has no subcommand '", Printable(words->front()),
                           "'; ", Suggest(words->front(), known)));
    chosen = [problem](OutputFormat) { return BadInput(problem); };
  });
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
      RequireSubcommand(added, chosen);
      continue;
    }
    added.add_flag("--json", format.json, kJsonHelp);
    added.callback(
        [&chosen, action = command->add_flags_(added)] { chosen = action; });
  }
}

}  // namespace temper::client
