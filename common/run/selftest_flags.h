// The flags of the self-test. A heavy header: for main only.
#pragma once

#include "CLI/CLI.hpp"
#include "common/run/selftest_options.h"

namespace temper::run {

inline void AddSelfTestFlags(CLI::App& app, SelfTestFlags& flags) {
  app.add_option("--only", flags.only,
                 "Run the checks whose names start with this; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  app.add_option("--out", flags.out, "Write the JSON here as well")
      ->type_name("FILE");
  app.add_option(
         "--shape", flags.shape,
         "The model to time; by default 14b on a GPU, and none on a CPU")
      ->check(CLI::IsMember({"14b", "small"}));
}

}  // namespace temper::run
