// Ideas, lineage, and what agents and newcomers need.

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/agent/brief.h"
#include "client/agent/mcp.h"
#include "client/agent/tools.h"
#include "client/commands/commands.h"
#include "client/commands/output.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/research_text.h"
#include "client/render/table.h"
#include "common/files.h"
#include "common/input/recipe_identity.h"
#include "common/input/recipe_schema.h"
#include "common/input/trainer.h"
#include "common/json_file.h"
#include "common/records_json.h"
#include "common/research_json.h"
#include "common/status.h"
#include "temper/v1/research.pb.h"

namespace temper {

absl::Status Ideas(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::ListIdeasResponse>(
                       About<v1::ListIdeasRequest>(arguments.campaign)));
  return Emit(arguments, IdeasJson(reply), IdeasText(reply));
}

absl::Status Note(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const v1::Note note,
                   connection.AddNote(arguments.campaign, arguments.name,
                                      arguments.pr, arguments.text));
  return Emit(arguments, NoteJson(note),
              absl::StrCat("Noted under ", note.idea(), "\n"));
}

absl::Status Tree(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto lineage,
                   connection.GetLineage(arguments.campaign));
  const Json json = LineageJson(lineage);
  return Emit(arguments, json, LineageText(json["prs"]));
}

absl::Status Source(const Arguments& arguments) {
  const Path folder = arguments.folder.empty()
                          ? absl::StrCat("pr-", arguments.pr)
                          : arguments.folder;
  RETURN_IF_ERROR(RequireUnused(folder));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about, connection.GetPr(arguments.pr));
  ASSIGN_OR_RETURN(const auto source,
                   connection.Call<v1::GetSourceResponse>(
                       About<v1::GetSourceRequest>(arguments.pr)));
  std::map<std::string, std::string> files;
  Json recipe = RecipeToJson(about.pr().recipe());
  for (const v1::InputFile& file : source.files()) {
    // Transcripts may have been named by any path.
    const std::string name =
        StaysInside(file.name())
            ? file.name()
            : absl::StrCat("file-", files.size(), ".jsonl");
    for (const char* key : {"replay", "kl"}) {
      if (Member(recipe[key], "file") == file.name()) {
        recipe[key]["file"] = name;
      }
    }
    files[name] = file.content();
  }
  // Beside its own files, never over one.
  std::string recipe_name = "recipe.json";
  while (files.contains(recipe_name)) recipe_name.insert(0, "pr-");
  files[recipe_name] = DumpJson(recipe, 2) + "\n";
  std::vector<std::string> names;
  for (const auto& [name, content] : files) {
    RETURN_IF_ERROR(MakeFolder((folder / name).parent_path()));
    RETURN_IF_ERROR(WriteFile(folder / name, content, {.sync = false}));
    names.push_back(name);
  }
  return Emit(arguments,
              {{"pr", arguments.pr}, {"folder", folder}, {"files", names}},
              absl::StrCat("Wrote to ", folder.string(), ":\n  ",
                           absl::StrJoin(names, "\n  "), "\n"));
}

absl::Status Heads(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  auto request = About<v1::ListHeadsRequest>(arguments.campaign);
  Json heads = Json::array();
  Table table({"ref", "commit", "became"});
  v1::ListHeadsResponse page;
  do {
    ASSIGN_OR_RETURN(page, connection.Call<v1::ListHeadsResponse>(request));
    for (const v1::Head& head : page.heads()) {
      const bool taken = head.error().empty();
      heads.push_back({{"ref", head.ref()},
                       {"sha", head.sha()},
                       {"pr", If(taken, head.pr())},
                       {"error", If(!taken, head.error())}});
      table.Add({head.ref(), head.sha().substr(0, 12),
                 taken ? absl::StrCat("PR ", head.pr()) : head.error()});
      request.set_after(head.ref());
    }
  } while (!page.heads().empty());
  const std::vector troubles(page.troubles().begin(), page.troubles().end());
  std::string text =
      heads.empty()
          ? "No ref has been seen. A campaign's `git` says what to watch.\n"
          : table.Render();
  for (const std::string& trouble : troubles) {
    absl::StrAppend(&text, "\nTrouble: ", trouble, "\n");
  }
  return Emit(arguments, {{"heads", heads}, {"troubles", troubles}}, text);
}

absl::Status ShowBrief(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const Brief brief,
                   WriteBrief(connection, arguments.campaign));
  return Emit(arguments, brief.json, brief.text);
}

absl::Status Schema(const Arguments& arguments) {
  ASSIGN_OR_RETURN(v1::Campaign campaign, LoadCampaign(arguments.campaign));
  if (arguments.campaign.empty()) campaign.mutable_sandbox();
  return EmitAsItIs(DumpJson(RecipeSchema(campaign), 2) + "\n");
}

absl::Status Mcp(const Arguments& arguments) {
  return ServeMcp(AgentTools(arguments.campaign));
}

}  // namespace temper
