// temper compare
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "client/commands/output.h"
#include "client/connection.h"
#include "client/render/comparison_text.h"
#include "common/input/score_file.h"
#include "common/statistics/paired.h"

namespace temper {
namespace {

using ScoresById = std::map<std::string, double>;

absl::StatusOr<ScoresById> ReadScores(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxScoreFileBytes));
  return ParseScoreFile(path, bytes);
}

std::vector<std::string> OnlyIn(const ScoresById& own,
                                const ScoresById& other) {
  std::vector<std::string> ids;
  for (const auto& [id, score] : own) {
    if (!other.contains(id)) ids.push_back(id);
  }
  return ids;
}

absl::Status CompareFiles(const Arguments& arguments) {
  const std::vector<std::string>& names = arguments.pair;
  RETURN_IF_ERROR(CheckMargin(arguments.margin));
  ASSIGN_OR_RETURN(const ScoresById first, ReadScores(names[0]));
  ASSIGN_OR_RETURN(const ScoresById second, ReadScores(names[1]));
  const std::vector<std::string> unmatched[] = {OnlyIn(first, second),
                                                OnlyIn(second, first)};
  std::string left_out;
  for (const int side : {0, 1}) {
    if (unmatched[side].empty()) continue;
    absl::StrAppend(&left_out, left_out.empty() ? "" : ", and ", names[side],
                    " has ", Count(unmatched[side].size(), "id"),
                    " that the other lacks, such as '",
                    Shorten(Printable(unmatched[side][0]), 40), "'");
  }
  // Which items are missing is seldom a matter of chance.
  if (!left_out.empty() && !arguments.shared_only) {
    return BadInput(left_out, "; --shared-only compares the rest");
  }
  std::vector<double> a;
  std::vector<double> b;
  for (const auto& [id, score] : first) {
    if (!second.contains(id)) continue;
    a.push_back(score);
    b.push_back(second.at(id));
  }
  if (a.size() < 2) {
    return BadInput("the files share ", Count(a.size(), "id"),
                    ", and a comparison needs 2 or more");
  }
  const v1::Comparison comparison =
      CompareItems(a, b, {arguments.margin, arguments.lower_is_better});
  Json json = ToJson(comparison);
  json["only_a"] = unmatched[0].size();
  json["only_b"] = unmatched[1].size();
  return Emit(
      arguments, json,
      ComparisonText(comparison, Printable(names[0]), Printable(names[1])) +
          (left_out.empty() ? "" : "Left out: " + left_out + ".\n"));
}

}  // namespace

absl::Status Compare(const Arguments& arguments) {
  if (arguments.files) return CompareFiles(arguments);
  int a = 0;
  int b = 0;
  if (!absl::SimpleAtoi(arguments.pair[0], &a) ||
      !absl::SimpleAtoi(arguments.pair[1], &b)) {
    return BadInput(
        "expected two PRs' numbers; to compare two files, add --files");
  }
  v1::CompareRequest request;
  request.set_a(a);
  request.set_b(b);
  request.set_margin(arguments.margin);
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::CompareResponse>(request));
  return Emit(arguments, ToJson(reply.comparison()),
              ComparisonText(reply.comparison(), absl::StrCat("PR ", a),
                             absl::StrCat("PR ", b)) +
                  (reply.comparison().unit() == "items"
                       ? "It holds the score's other factors as they were "
                         "measured. `temper replicate` on both covers it all.\n"
                       : ""));
}

}  // namespace temper
