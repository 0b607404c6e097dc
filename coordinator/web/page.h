// The leaderboard as a web page.
#pragma once

#include <string>

#include "coordinator/ranking/view.h"

namespace temper {

// Every campaign's held-out board, in one document that reloads itself and has
// no script. Users' text stays text.
std::string RenderPage(const View& view);

}  // namespace temper
