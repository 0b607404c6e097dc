#include <iostream>
#include <string>
#include <string_view>

#include "client/commands/command.h"
#include "client/completion.h"
#include "common/api/version.h"
#include "common/base/command_line.h"
#include "common/base/status.h"

namespace temper::client {
namespace {

Vocabulary VocabularyOf(const CLI::App& app) {
  Vocabulary words{app.get_name()};
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      words.flags.push_back("--" + name);
    }
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    words.commands.push_back(VocabularyOf(*command));
  }
  return words;
}

int Main(int argc, char** argv) {
  CLI::App app(
      "Temper finds the recipe that teaches a model without damaging it.",
      "temper");
  OutputFormat format;
  Command::Action chosen;
  Command::AddAll(app, format, chosen);
  app.require_subcommand(0, 1);
  app.footer("Example: temper demo");
  app.set_version_flag("--version", std::string(api::Version()));
  if (argc > 1 && std::string_view(argv[1]) == "__complete") {
    std::cout << Completions(VocabularyOf(app), {argv + 2, argv + argc});
    return 0;
  }
  if (const auto code = ParseFlags(app, argc, argv)) return *code;
  if (!chosen) {
    std::cerr << app.help();
    return 2;
  }
  return ReportExit("temper", chosen(format));
}

}  // namespace
}  // namespace temper::client

int main(int argc, char** argv) { return temper::client::Main(argc, argv); }
