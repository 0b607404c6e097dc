#include "client/study/hypothesis_file.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/api/rule.h"
#include "common/base/files.h"
#include "common/base/limits.h"
#include "common/formats/fields.h"
#include "common/stats/condition.h"

namespace temper::client {
namespace {

constexpr size_t kMaxTextBytes = 4096;

absl::Status ReadCondition(const formats::Node& node, std::string* into) {
  ASSIGN_OR_RETURN(*into, formats::ReadText(node, kMaxTextBytes));
  const auto condition = stats::ParseCondition(*into);
  return condition.ok() ? absl::OkStatus()
                        : node.Error(condition.status().message());
}

formats::Field ConditionField(const char* name, std::string* into) {
  return {name, [into](const formats::Node& node) {
            return ReadCondition(node, into);
          }};
}

absl::Status ReadArms(const formats::Node& node, const Path& folder,
                      HypothesisFile& read) {
  if (node.kind != formats::Node::Kind::kMap) {
    return node.Error(
        "expected names with recipes, as in {tuned: 3, plain: plain.yaml}");
  }
  for (const formats::Node& entry : node.children) {
    ASSIGN_OR_RETURN(const std::string text,
                     formats::ReadText(entry, kMaxTextBytes));
    v1::Hypothesis::Arm& arm = *read.hypothesis.add_arms();
    arm.set_name(entry.key);
    int number = 0;
    if (absl::SimpleAtoi(absl::StripPrefix(absl::AsciiStrToLower(text), "pr"),
                         &number)) {
      arm.set_pr(number);
    } else if (text.starts_with("r1-") && text.find('.') == std::string::npos) {
      arm.set_hash(text);
    } else {
      read.recipes[entry.key] = folder / text;
    }
  }
  return absl::OkStatus();
}

absl::Status ReadTests(const formats::Node& node, v1::Hypothesis& hypothesis) {
  if (node.kind != formats::Node::Kind::kMap) {
    return node.Error(
        "expected names with conditions, as in {learns: tuned.score > 0.5}");
  }
  for (const formats::Node& entry : node.children) {
    v1::Hypothesis::Test& test = *hypothesis.add_tests();
    test.set_name(entry.key);
    RETURN_IF_ERROR(ReadCondition(entry, test.mutable_condition()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<HypothesisFile> ParseHypothesis(const v1::InputFile& file,
                                               const v1::TaskSpec& task) {
  ASSIGN_OR_RETURN(const formats::Node root,
                   formats::ParseDocument(file.name(), file.content()));
  HypothesisFile read;
  v1::Hypothesis& h = read.hypothesis;
  h.set_aggregate("mean");
  RETURN_IF_ERROR(formats::ReadFields(
      root,
      {formats::TextField("statement", h.mutable_statement(), kMaxTextBytes),
       {"arms",
        [&](const formats::Node& n) {
          return ReadArms(n, Path(file.name()).parent_path(), read);
        }},
       formats::IntegerField("seeds", h, &v1::Hypothesis::set_seeds, 1,
                             kMaxHeldOutRuns - 1),
       formats::ChoiceField("aggregate", h.mutable_aggregate(),
                            {"mean", "median", "min", "max"}),
       ConditionField("converged", h.mutable_converged()),
       {"tests", [&](const formats::Node& n) { return ReadTests(n, h); }},
       ConditionField("confirm", h.mutable_confirm()),
       ConditionField("falsify", h.mutable_falsify())}));
  RETURN_IF_ERROR(
      formats::RequireField(root, "arms", "arms: {tuned: 3, plain: 4}"));
  RETURN_IF_ERROR(formats::RequireField(root, "seeds", "seeds: 5"));
  RETURN_IF_ERROR(formats::RequireField(
      root, "confirm", "confirm: tuned.score > plain.score + 0.1"));
  RETURN_IF_ERROR(Annotate(api::CheckRule(h, task), file.name()));
  return read;
}

}  // namespace temper::client
