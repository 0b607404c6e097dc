// `temper logs`.
#include <algorithm>

#include "absl/time/clock.h"
#include "client/commands/output.h"
#include "client/connection.h"
#include "common/names.h"

namespace temper {

absl::Status Logs(const Arguments& arguments) {
  ASSIGN_OR_RETURN(
      const v1::Split split,
      ParseSplit(arguments.split.empty() ? "public" : arguments.split));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.GetPr(arguments.pr));
  const auto& runs = reply.pr().runs();
  const auto run = std::ranges::find_if(runs, [&](const v1::Run& r) {
    return r.split() == split && r.replicate() == arguments.topology - 1;
  });
  if (run == runs.end()) {
    return absl::NotFoundError(
        absl::StrCat("PR ", arguments.pr, " has no ", Name(split), " run"));
  }
  connection.BePatient();
  std::string held;  // All of it for JSON; otherwise an unfinished line.
  for (int64_t offset = 0;;) {
    ASSIGN_OR_RETURN(const auto page, connection.ReadLog(run->id(), offset));
    offset += page.data().size();
    held += page.data();
    if (!arguments.json) {
      const size_t whole = held.rfind('\n') + 1;
      RETURN_IF_ERROR(Emit(arguments, {}, held.substr(0, whole)));
      held.erase(0, whole);
    }
    if (!page.data().empty()) continue;
    if (page.ended() || !arguments.follow) break;
    absl::SleepFor(absl::Milliseconds(250));
  }
  return Emit(arguments,
              {{"pr", arguments.pr}, {"split", Name(split)}, {"log", held}},
              held);
}

}  // namespace temper
