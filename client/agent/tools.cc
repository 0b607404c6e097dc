#include "client/agent/tools.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/agent/brief.h"
#include "client/connection.h"
#include "client/render/comparison_text.h"
#include "client/render/pr_text.h"
#include "common/api/names.h"
#include "common/api/records_json.h"
#include "common/api/research_json.h"
#include "common/base/clock.h"
#include "common/base/json_file.h"
#include "common/base/status.h"

namespace temper::client {
namespace {

constexpr int kDefaultWaitSeconds = 45;
constexpr int kMostWaitSeconds = 3600;

Json Parameter(const Json& type, const char* description) {
  return {{"type", type}, {"description", description}};
}

v1::SubmitRequest RequestFrom(const std::string& campaign,
                              const Json& arguments) {
  auto request = About<v1::SubmitRequest>(campaign);
  const Json& recipe = arguments["recipe"];
  request.mutable_recipe()->set_name("recipe");
  request.mutable_recipe()->set_content(
      recipe.is_string() ? recipe.get<std::string>() : DumpJson(recipe, 1));
  for (const auto& [name, content] : Member(arguments, "files").items()) {
    v1::InputFile& file = *request.add_attachments();
    file.set_name(name);
    file.set_content(content.is_string() ? content.get<std::string>()
                                         : DumpJson(content));
  }
  request.set_parent(arguments.value("parent", 0));
  return request;
}

absl::StatusOr<Answer> CheckTool(Connection& connection,
                                 v1::SubmitRequest request) {
  request.set_check_only(true);
  ASSIGN_OR_RETURN(const auto reply, connection.Submit(request));
  return Answer{absl::StrCat("Valid, ", reply.hash(),
                             reply.existing() == 0
                                 ? ", and not tried yet."
                                 : absl::StrCat(". PR ", reply.existing(),
                                                " already has this recipe.")),
                {{"hash", reply.hash()},
                 {"existing", If(reply.existing() != 0, reply.existing())}}};
}

absl::StatusOr<Answer> SubmitTool(Connection& connection,
                                  const v1::SubmitRequest& request) {
  ASSIGN_OR_RETURN(const auto reply, connection.Submit(request));
  Json data = api::ToJson(reply.pr());
  data["duplicate"] = reply.duplicate();
  return Answer{SubmittedText(reply), data};
}

absl::StatusOr<Answer> ShowTool(Connection& connection, const Json& arguments) {
  ASSIGN_OR_RETURN(const auto reply,
                   connection.GetPr(arguments["pr"], /*with_detail=*/true));
  v1::GetPrResponse older;
  if (reply.pr().parent() != 0) {
    ASSIGN_OR_RETURN(
        older, connection.GetPr(reply.pr().parent(), /*with_detail=*/true));
  }
  Json data = api::ToJson(reply, older.has_pr() ? &older.pr() : nullptr);
  data.erase("losses");  // Thousands of numbers.
  return Answer{PrText(reply, older.has_pr() ? &older : nullptr), data};
}

absl::StatusOr<Answer> WaitTool(Connection& connection, const Json& arguments) {
  const absl::Time until =
      SteadyNow() +
      absl::Seconds(std::min(arguments.value("seconds", kDefaultWaitSeconds),
                             kMostWaitSeconds));
  ASSIGN_OR_RETURN(auto updates,
                   connection.ListEvents(-1, absl::ZeroDuration()));
  while (true) {
    ASSIGN_OR_RETURN(const auto reply, connection.GetPr(arguments["pr"]));
    const bool ended = !api::IsActive(reply.pr());
    if (ended || SteadyNow() >= until) {
      ASSIGN_OR_RETURN(Answer answer, ShowTool(connection, arguments));
      answer.data["ended"] = ended;
      if (!ended) answer.text += "\nIt has not ended; call wait again.\n";
      return answer;
    }
    ASSIGN_OR_RETURN(updates,
                     connection.ListEvents(updates.cursor(), absl::Seconds(1)));
  }
}

absl::StatusOr<Answer> CompareTool(Connection& connection,
                                   const Json& arguments) {
  v1::CompareRequest request;
  request.set_a(arguments["a"]);
  request.set_b(arguments["b"]);
  request.set_margin(arguments.value("margin", 0.01));
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::CompareResponse>(request));
  return Answer{
      ComparisonText(reply.comparison(), absl::StrCat("PR ", request.a()),
                     absl::StrCat("PR ", request.b())),
      api::ToJson(reply.comparison())};
}

absl::StatusOr<Answer> NoteTool(Connection& connection,
                                const std::string& campaign,
                                const Json& arguments) {
  ASSIGN_OR_RETURN(
      const v1::Note note,
      connection.AddNote(campaign, arguments.value("idea", ""),
                         arguments.value("pr", 0), arguments["text"]));
  return Answer{"Noted under " + note.idea() + ".", api::NoteJson(note)};
}

}  // namespace

std::vector<Tool> AgentTools(const std::string& campaign) {
  const Json pr = Parameter("integer", "A PR's number");
  Json recipe = {
      {"recipe",
       Parameter({"object", "string"},
                 "The recipe's keys, or its YAML; brief lists the keys")},
      {"files",
       Parameter("object",
                 "The text of each file that the recipe names, by that name")}};
  Json submission = recipe;
  submission["parent"] = Parameter("integer", "The PR that it builds on");
  return {
      {"brief",
       "Start here: the goal, recipe keys, board, ideas, what has been tried, "
       "and the time and budget left.",
       Json::object(),
       {},
       false,
       [=](Connection& c, const Json&) -> absl::StatusOr<Answer> {
         ASSIGN_OR_RETURN(const Brief brief, WriteBrief(c, campaign));
         return Answer{brief.text, brief.json};
       }},
      {"check",
       "Check a recipe against the campaign, and whether a PR already has it. "
       "Costs nothing.",
       recipe,
       {"recipe"},
       false,
       [=](Connection& c, const Json& a) {
         return CheckTool(c, RequestFrom(campaign, a));
       }},
      {"submit",
       "Submit a recipe as a PR, which spends compute. The same recipe again "
       "gives the same PR.",
       submission,
       {"recipe"},
       true,
       [=](Connection& c, const Json& a) {
         return SubmitTool(c, RequestFrom(campaign, a));
       }},
      {"wait",
       "Wait for a PR's scores, and show it. If `ended` is false, call it "
       "again.",
       {{"pr", pr},
        {"seconds",
         Parameter("integer", "The longest to wait; by default, 45")}},
       {"pr"},
       false,
       WaitTool},
      {"show",
       "A PR's recipe beside its parent's, its metrics, its rank, and why a "
       "run waits or failed.",
       {{"pr", pr}},
       {"pr"},
       false,
       ShowTool},
      {"compare",
       "Whether PR b is really better than PR a, with an interval.",
       {{"a", pr},
        {"b", pr},
        {"margin", Parameter("number", "A difference too small to matter")}},
       {"a", "b"},
       false,
       CompareTool},
      {"note",
       "Leave a dated note on an idea, for everyone. Negative results are "
       "worth one.",
       {{"text", Parameter("string", "What was learned")},
        {"idea", Parameter("string", "The idea's name; by default, the PR's")},
        {"pr", pr}},
       {"text"},
       true,
       [=](Connection& c, const Json& a) { return NoteTool(c, campaign, a); }}};
}

}  // namespace temper::client
