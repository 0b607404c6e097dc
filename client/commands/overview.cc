// The board, the queue, the workers and the event log.
#include "client/commands/output.h"
#include "client/commands/watch.h"
#include "client/render/board_text.h"
#include "client/render/table.h"
#include "common/clock.h"
#include "common/fit/estimate.h"
#include "common/names.h"

namespace temper {

absl::Status ShowBoard(const Arguments& arguments) {
  ASSIGN_OR_RETURN(
      const v1::Split split,
      ParseSplit(arguments.split.empty() ? "heldout" : arguments.split));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  const auto over = [](const v1::Board& board) {
    return board.campaign().final().has_end_time() && board.pending() == 0;
  };
  constexpr int kRowsOnAScreen = 50;
  const int limit =
      arguments.limit.value_or(arguments.json ? 0 : kRowsOnAScreen);
  ASSIGN_OR_RETURN(
      const v1::Board board,
      arguments.follow
          ? WatchBoard(connection, arguments.campaign, split, limit, over)
          : connection.GetBoard(arguments.campaign, split, limit));
  return Emit(arguments, ToJson(board), BoardText(board));
}

absl::Status Queue(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto queue, connection.ListQueue());
  return Emit(arguments,
              {{"runs", ToJsonList(queue.runs())}, {"total", queue.total()}},
              queue.total() == 0 ? "Nothing is queued or running.\n"
                                 : QueueText(queue, true));
}

absl::Status Workers(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply, connection.Call<v1::ListWorkersResponse>(
                                         v1::ListWorkersRequest()));
  const Json list = ToJsonList(reply.workers());
  Table table({"worker", "state", "takes", "memory", "for", "split", "status"});
  std::string reasons;
  for (const v1::Worker& worker : reply.workers()) {
    if (!worker.reason().empty()) {
      absl::StrAppend(&reasons, reasons.empty() ? "\n" : "",
                      Printable(worker.id()), " is ", worker.state(), ": ",
                      Printable(worker.reason()), "\n");
    }
    const auto& gpus = worker.machine().gpus();
    std::vector<std::string> cells = {
        worker.id(), worker.state(), worker.held_out() ? "all" : "public",
        gpus.empty() ? FormatBytes(worker.machine().memory_bytes())
                     : absl::StrCat(gpus.size(), " GPUs of ",
                                    FormatBytes(gpus[0].memory_bytes()))};
    if (worker.runs().empty()) table.Add(cells);
    for (const v1::Run& run : worker.runs()) {
      cells.insert(cells.end(),
                   {RunOwner(run), RunKind(run), RunStatus(run, true)});
      table.Add(std::exchange(cells, {"", "", "", ""}));
    }
  }
  return Emit(arguments, {{"workers", list}},
              list.empty() ? "No worker. Start one with `temper-worker`.\n"
                           : table.Render() + reasons);
}

absl::Status Drain(const Arguments& arguments) {
  v1::DrainWorkerRequest request;
  request.set_worker(Printable(arguments.name));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::DrainWorkerResponse>(request));
  return Emit(
      arguments, {{"workers", ToJsonList(reply.workers())}},
      request.worker() +
          " will take no more runs, and exit when its own have ended.\n");
}

absl::Status Events(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  Json list = Json::array();
  Table table({">cursor", "time", "campaign", "event"});
  int64_t cursor = arguments.since;
  while (true) {
    const bool waits = arguments.wait && list.empty();
    ASSIGN_OR_RETURN(
        const auto page,
        connection.ListEvents(cursor, absl::Seconds(waits ? 2 : 0)));
    if (page.events().empty() && !waits) break;
    cursor = page.cursor();
    for (const v1::Event& event : page.events()) {
      list.push_back(ToJson(event));
      table.Add({absl::StrCat(event.cursor()), FormatTime(event.time()),
                 event.campaign(), EventText(event)});
    }
  }
  return Emit(arguments, {{"events", list}, {"cursor", cursor}},
              table.Render());
}

}  // namespace temper
