// The board as it fills, for `temper board --watch` and the demo.
#pragma once

#include <functional>
#include <string>

#include "client/connection.h"

namespace temper::client {

// Shows the board and the running runs on standard error, until the user
// interrupts or `done` says so. Returns the last board.
absl::StatusOr<v1::Board> WatchBoard(
    Connection& connection, const std::string& campaign, v1::Split split,
    int limit,
    const std::function<absl::StatusOr<bool>(const v1::Board&)>& done);

// One line, without its time.
std::string EventText(const v1::Event& event);

}  // namespace temper::client
