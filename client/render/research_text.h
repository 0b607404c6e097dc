// Ideas and lineage, for a terminal.
#pragma once

#include <string>

#include "common/base/json_file.h"
#include "temper/v1/research.pb.h"

namespace temper::client {

// A table, then each idea's description and latest `each` setbacks and notes.
std::string IdeasText(const v1::ListIdeasResponse& reply, int each = 20);

// `prs` is as LineageJson lists them. An only child stays in its parent's
// column, so a long line of descent does not drift off the screen.
std::string LineageText(const Json& prs);

}  // namespace temper::client
