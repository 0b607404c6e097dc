// How a command declares itself. Its own file holds its flags, its work and one
// `Command` constant, and nothing else has to name it:
//
//   struct GreetFlags : CommandFlags {
//     void AddTo(CLI::App& app) override { app.add_option("NAME", name); }
//     std::string name;
//   };
//   absl::Status Greet(const GreetFlags& flags) { ... }
//   const Command kGreet({"greet", "Say hello", "greet Ada"}, Greet);
#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/status/status.h"
#include "client/commands/output.h"

namespace temper::client {

// The headings of `temper --help`, in order.
enum class Topic { kStart, kNoServer, kSearch, kResults, kAgents, kFleet };

struct CommandInfo {
  std::string_view name;  // "board", or "campaign create".
  std::string_view summary;
  std::string_view example;     // Without the leading "temper ".
  Topic topic = Topic::kStart;  // Unused for a subcommand.
};

// The flags of a command that has only --json.
struct CommandFlags : OutputFormat {
  virtual ~CommandFlags() = default;
  virtual void AddTo(CLI::App& /*app*/) {}
};

// Constructing one registers it, so it must be a constant at namespace scope.
class Command {
 public:
  using Action = std::function<absl::Status(OutputFormat)>;

  template <typename Flags>
  Command(CommandInfo info, absl::Status (*run)(const Flags&)) noexcept
      : Command(info) {
    add_flags_ = [run](CLI::App& app) -> Action {
      auto flags = std::make_shared<Flags>();
      flags->AddTo(app);
      return [run, flags](OutputFormat format) {
        flags->json = format.json;
        return run(*flags);
      };
    };
  }

  // One that only holds subcommands, such as "campaign".
  explicit Command(CommandInfo info) noexcept;
  Command(const Command&) = delete;

  // Adds every registered command to `app`. Parsing then sets `format`, and
  // sets `chosen` to the command that was named.
  static void AddAll(CLI::App& app, OutputFormat& format, Action& chosen);

 private:
  static std::vector<const Command*>& Registry();

  CommandInfo info_;
  std::function<Action(CLI::App&)> add_flags_;
};

}  // namespace temper::client
