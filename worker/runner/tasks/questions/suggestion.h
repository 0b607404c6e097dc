// The grader that suits a user's replies.
#pragma once

#include "absl/status/statusor.h"
#include "common/base/json_file.h"
#include "worker/runner/intake/importer.h"
#include "worker/runner/text/rows.h"

namespace temper::tasks::questions {

// {"match", "why", "reply_tokens"}, the "room" that a whole answer needs and,
// for JSON, any "fields" and a "schema".
absl::StatusOr<Json> SuggestGrading(const intake::UserData& data,
                                    const text::RowEncoder& encoder);

}  // namespace temper::tasks::questions
