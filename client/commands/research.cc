// Ideas, lineage, and what agents and newcomers need.

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/agent/brief.h"
#include "client/agent/mcp.h"
#include "client/agent/tools.h"
#include "client/commands/shared_flags.h"
#include "client/connection.h"
#include "client/local_runner.h"
#include "client/render/research_text.h"
#include "client/render/table.h"
#include "common/api/research_json.h"
#include "common/base/files.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/spec/recipe_identity.h"
#include "common/spec/recipe_schema.h"
#include "common/spec/trainer.h"
#include "temper/v1/research.pb.h"

namespace temper::client {
namespace {

absl::Status Ideas(const CampaignFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto reply,
                   connection.Call<v1::ListIdeasResponse>(
                       About<v1::ListIdeasRequest>(flags.campaign)));
  return Emit(flags, api::IdeasJson(reply), IdeasText(reply));
}

const Command kIdeasCommand({"ideas",
                             "Rank the research ideas by their held-out scores",
                             "ideas", Topic::kAgents},
                            Ideas);

struct NoteFlags : CampaignFlags {
  void AddTo(CLI::App& app) override {
    CampaignFlags::AddTo(app);
    app.add_option("TEXT", text, "What was learned")->required();
    app.add_option("--idea", idea, "By default, the PR's idea");
    app.add_option("--pr", pr, "The PR that it is about")->type_name("N");
  }

  std::string text;
  std::string idea;
  int pr = 0;
};

absl::Status Note(const NoteFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(
      const v1::Note note,
      connection.AddNote(flags.campaign, flags.idea, flags.pr, flags.text));
  return Emit(flags, api::NoteJson(note),
              absl::StrCat("Noted under ", note.idea(), "\n"));
}

const Command kNoteCommand(
    {"note", "Add a dated note to an idea",
     "note 'Above 1e-2 it stops learning' --idea l2-sp --pr 7", Topic::kAgents},
    Note);

absl::Status Tree(const CampaignFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto lineage, connection.GetLineage(flags.campaign));
  const Json json = api::LineageJson(lineage);
  return Emit(flags, json, LineageText(json["prs"]));
}

const Command kTreeCommand({"tree", "Show which PR builds on which", "tree",
                            Topic::kAgents},
                           Tree);

struct SourceFlags : PrFlags {
  void AddTo(CLI::App& app) override {
    PrFlags::AddTo(app);
    app.add_option("DIR", folder, "By default, pr-N");
  }

  std::string folder;
};

absl::Status Source(const SourceFlags& flags) {
  const Path folder =
      flags.folder.empty() ? absl::StrCat("pr-", flags.pr) : flags.folder;
  RETURN_IF_ERROR(RequireUnused(folder));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about, connection.GetPr(flags.pr));
  ASSIGN_OR_RETURN(const auto source,
                   connection.Call<v1::GetSourceResponse>(
                       About<v1::GetSourceRequest>(flags.pr)));
  std::map<std::string, std::string> files;
  Json recipe = spec::RecipeToJson(about.pr().recipe());
  for (const v1::InputFile& file : source.files()) {
    // Transcripts may have been named by any path.
    const std::string name =
        spec::StaysInside(file.name())
            ? file.name()
            : absl::StrCat("file-", files.size(), ".jsonl");
    for (const char* key : {"replay", "kl"}) {
      if (Member(recipe[key], "file") == file.name()) {
        recipe[key]["file"] = name;
      }
    }
    files[name] = file.content();
  }
  // Pick a name that overwrites none of the PR's own files.
  std::string recipe_name = "recipe.json";
  while (files.contains(recipe_name)) recipe_name.insert(0, "pr-");
  files[recipe_name] = DumpJson(recipe, 2) + "\n";
  std::vector<std::string> names;
  for (const auto& [name, content] : files) {
    RETURN_IF_ERROR(MakeFolder((folder / name).parent_path()));
    RETURN_IF_ERROR(WriteFile(folder / name, content, {.sync = false}));
    names.push_back(name);
  }
  return Emit(flags, {{"pr", flags.pr}, {"folder", folder}, {"files", names}},
              absl::StrCat("Wrote to ", folder.string(), ":\n  ",
                           absl::StrJoin(names, "\n  "), "\n"));
}

const Command kSourceCommand({"source",
                              "Write out a PR's recipe, code and data",
                              "source 3 review", Topic::kResults},
                             Source);

absl::Status Heads(const CampaignFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  auto request = About<v1::ListHeadsRequest>(flags.campaign);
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
  return Emit(flags, {{"heads", heads}, {"troubles", troubles}}, text);
}

const Command kHeadsCommand({"heads",
                             "Show which PR each watched git branch became",
                             "heads", Topic::kAgents},
                            Heads);

absl::Status ShowBrief(const CampaignFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const Brief brief, WriteBrief(connection, flags.campaign));
  return Emit(flags, brief.json, brief.text);
}

const Command kBriefCommand(
    {"brief", "Summarize the campaign for a newcomer or an agent", "brief",
     Topic::kAgents},
    ShowBrief);

absl::Status Schema(const CampaignFileFlags& flags) {
  ASSIGN_OR_RETURN(v1::Campaign campaign, LoadCampaign(flags.campaign));
  if (flags.campaign.empty()) campaign.mutable_sandbox();
  return EmitAsItIs(DumpJson(spec::RecipeSchema(campaign), 2) + "\n");
}

const Command kSchemaCommand({"schema", "Print a recipe's JSON Schema",
                              "schema > recipe.schema.json", Topic::kNoServer},
                             Schema);

absl::Status Mcp(const CampaignFlags& flags) {
  return ServeMcp(AgentTools(flags.campaign));
}

const Command kMcpCommand(
    {"mcp", "Serve tools to an agent over the Model Context Protocol", "mcp",
     Topic::kAgents},
    Mcp);

}  // namespace
}  // namespace temper::client
