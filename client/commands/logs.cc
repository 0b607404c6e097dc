// `temper logs`.
#include <algorithm>

#include "absl/time/clock.h"
#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "common/api/names.h"

namespace temper::client {
namespace {

struct LogsFlags : PrFlags {
  void AddTo(CLI::App& app) override {
    PrFlags::AddTo(app);
    app.add_flag("-f,--follow", follow, "Keep printing until the run ends");
    app.add_option("--split", split,
                   "public (the default), or heldout for an admin");
    app.add_option("--topology", topology,
                   "Which of that split's runs, counting from 1");
  }

  bool follow = false;
  std::string split;
  int topology = 1;
};

absl::Status Logs(const LogsFlags& flags) {
  ASSIGN_OR_RETURN(
      const v1::Split split,
      api::ParseSplit(flags.split.empty() ? "public" : flags.split));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.GetPr(flags.pr));
  const auto& runs = reply.pr().runs();
  const auto run = std::ranges::find_if(runs, [&](const v1::Run& r) {
    return r.split() == split && r.replicate() == flags.topology - 1;
  });
  if (run == runs.end()) {
    return absl::NotFoundError(
        absl::StrCat("PR ", flags.pr, " has no ", api::Name(split), " run"));
  }
  connection.BePatient();
  std::string held;  // All of it for JSON; otherwise an unfinished line.
  for (int64_t offset = 0;;) {
    ASSIGN_OR_RETURN(const auto page, connection.ReadLog(run->id(), offset));
    offset += page.data().size();
    held += page.data();
    if (!flags.json) {
      const size_t whole = held.rfind('\n') + 1;
      RETURN_IF_ERROR(Emit(flags, {}, held.substr(0, whole)));
      held.erase(0, whole);
    }
    if (!page.data().empty()) continue;
    if (page.ended() || !flags.follow) break;
    absl::SleepFor(absl::Milliseconds(250));
  }
  return Emit(flags,
              {{"pr", flags.pr}, {"split", api::Name(split)}, {"log", held}},
              held);
}

const Command kLogsCommand({"logs", "Print a run's log", "logs 3 -f",
                            Topic::kResults},
                           Logs);

}  // namespace
}  // namespace temper::client
