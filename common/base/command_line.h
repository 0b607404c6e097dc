// What every program's flag parsing shares. A heavy header: for main only.
#pragma once

#include <optional>

#include "CLI/CLI.hpp"

namespace temper {

// The exit code if the program should stop: 0 after --help, 2 for bad flags.
inline std::optional<int> ParseFlags(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
}

}  // namespace temper
