// temper compare
#include "absl/strings/numbers.h"
#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "client/render/comparison_text.h"
#include "client/study/score_file.h"
#include "common/stats/paired.h"

namespace temper::client {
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

struct CompareFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    app.add_option("A_B", pair, "Two PR numbers, or two files")
        ->required()
        ->expected(2);
    app.add_flag("--files", files,
                 "Compare two files of id and score, with no server");
    app.add_option("--margin", margin,
                   "The largest difference that is too small to matter")
        ->capture_default_str();
    app.add_flag("--lower-is-better", lower_is_better,
                 "The scores are losses or errors")
        ->needs("--files");
    app.add_flag("--shared-only", shared_only,
                 "Leave out ids that only one file has")
        ->needs("--files");
  }

  std::vector<std::string> pair;
  bool files = false;
  double margin = 0.01;
  bool lower_is_better = false;
  bool shared_only = false;
};

absl::Status CompareFiles(const CompareFlags& flags) {
  const std::vector<std::string>& names = flags.pair;
  RETURN_IF_ERROR(stats::CheckMargin(flags.margin));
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
  // Items are seldom missing at random, so dropping them may bias the result.
  if (!left_out.empty() && !flags.shared_only) {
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
      stats::CompareItems(a, b, {flags.margin, flags.lower_is_better});
  Json json = api::ToJson(comparison);
  json["only_a"] = unmatched[0].size();
  json["only_b"] = unmatched[1].size();
  return Emit(
      flags, json,
      ComparisonText(comparison, Printable(names[0]), Printable(names[1])) +
          (left_out.empty() ? "" : "Left out: " + left_out + ".\n"));
}

absl::Status Compare(const CompareFlags& flags) {
  if (flags.files) return CompareFiles(flags);
  int a = 0;
  int b = 0;
  if (!absl::SimpleAtoi(flags.pair[0], &a) ||
      !absl::SimpleAtoi(flags.pair[1], &b)) {
    return BadInput(
        "expected two PRs' numbers; to compare two files, add --files");
  }
  v1::CompareRequest request;
  request.set_a(a);
  request.set_b(b);
  request.set_margin(flags.margin);
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::CompareResponse>(request));
  return Emit(flags, api::ToJson(reply.comparison()),
              ComparisonText(reply.comparison(), absl::StrCat("PR ", a),
                             absl::StrCat("PR ", b)));
}

const Command kCompareCommand(
    {"compare", "Test whether B is better than A",
     "compare 3 4   or   temper compare --files a.csv b.csv", Topic::kResults},
    Compare);

}  // namespace
}  // namespace temper::client
