// The rows to train on, from one of a user's files of any kind.
#pragma once

#include <functional>

#include "absl/status/status.h"
#include "common/base/files.h"
#include "worker/runner/data/table.h"
#include "worker/runner/text/row.h"
#include "worker/runner/text/tokenizer.h"

namespace temper::data {

struct RowSource {
  const ColumnMap& columns;
  const text::Tokenizer& tokenizer;
  int document_tokens;  // The most in a piece of Markdown or plain text.
};

using TakeTrainingRow =
    std::function<absl::Status(const text::Row& row, int64_t line)>;

// Streams the file. No row is dropped: one that cannot be trained as it is
// meant is INVALID_ARGUMENT, with the file's name and the line.
absl::Status ReadTrainingFile(const Path& path, const RowSource& source,
                              Findings& findings, const TakeTrainingRow& take);

}  // namespace temper::data
