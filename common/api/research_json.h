// Ideas, notes and lineage, as `--json` and the HTTP port give them. Programs
// depend on these field names.
#pragma once

#include "common/base/json_file.h"
#include "temper/v1/research.pb.h"

namespace temper::api {

Json NoteJson(const v1::Note& note);
Json IdeasJson(const v1::ListIdeasResponse& reply);
Json LineageJson(const v1::GetLineageResponse& reply);

}  // namespace temper::api
