#include "tests/worker/runner/splits/dividing.h"

#include "common/base/status.h"

namespace temper::splits {

std::string Babble(Random& random, int words) {
  std::string text;
  for (int i = 1; i < 6 * words; ++i) {
    text += i % 6 == 0 ? ' ' : static_cast<char>('a' + random.Below(26));
  }
  return text;
}

text::Row ChatOf(const std::vector<std::string>& turns) {
  text::Row row;
  for (const std::string& turn : turns) {
    row.messages.push_back(
        {row.messages.size() % 2 == 0 ? "user" : "assistant", turn});
  }
  return row;
}

absl::StatusOr<Divided> Divider::Divide(const Rows& rows, Material material) {
  const bool sets_aside =
      !material.quizzes.contains("questions") || !material.set_aside.empty();
  if (!material.quizzes.contains("questions")) {
    material.share = 0.3;
    for (const char* option : kSplitOptions) {
      if (!material.quizzes.contains(option)) material.set_aside.insert(option);
    }
  }
  ASSIGN_OR_RETURN(Division division,
                   Division::Of(std::move(material), folder_.path()));
  for (const text::Row& row : rows) {
    RETURN_IF_ERROR(division.Add(row, text::WriteRow(row)));
  }
  const auto into = [](Rows& list) {
    return [&list](std::string_view line) {
      list.push_back(text::ParseRow(line).value());
      return absl::OkStatus();
    };
  };
  Divided divided;
  ASSIGN_OR_RETURN(divided.splits, division.Finish(into(divided.trained),
                                                   into(divided.withheld)));
  divided.relative = {divided.splits.quizzes,
                      folder_.path() / absl::StrCat("trained-", ++count_),
                      sets_aside};
  RETURN_IF_ERROR(text::WriteRows(divided.relative.rows, divided.trained));
  return divided;
}

}  // namespace temper::splits
