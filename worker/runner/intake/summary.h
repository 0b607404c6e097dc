// What came of dividing a user's data: the campaign's `chat`, and the summary.
#pragma once

#include "worker/runner/intake/importer.h"
#include "worker/runner/splits/division.h"

namespace temper::intake {

// Fills in the system prompt, tools and thinking that the campaign does not
// give.
void TakeSettingFromRows(const data::UsualSetting& usual, UserData& data);

// Adds the counts of rows and questions to the summary, and warns of what was
// withheld or dropped.
void ReportSplits(const splits::Splits& splits, UserData& data);

}  // namespace temper::intake
