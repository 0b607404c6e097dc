// What leaves a campaign for publication: its report, and its secrets.
#include <fcntl.h>

#include "absl/strings/ascii.h"
#include "client/commands/output.h"
#include "client/report/facts.h"
#include "client/report/report.h"
#include "common/names.h"
#include "common/sorted.h"

namespace temper {
namespace {

absl::StatusOr<std::string> FormatOf(const Arguments& arguments) {
  std::string name = arguments.format;
  if (name.empty() && Path(arguments.file).has_extension()) {
    name = Path(arguments.file).extension().string().substr(1);
  }
  absl::AsciiStrToLower(&name);
  if (name.empty()) {
    return arguments.json && arguments.file.empty() ? "json" : "html";
  }
  if (name == "md") return "markdown";
  if (name == "htm") return "html";
  if (name == "html" || name == "markdown" || name == "csv" || name == "json") {
    return name;
  }
  return BadInput("there is no format '", name,
                  "'; give --format html, markdown, csv or json");
}

Json UnsealedJson(const v1::UnsealedRun& open) {
  Json json = ToJson(open.run());
  // As text: many readers of JSON would round 63 bits.
  json["seeds"] = {{"topology", absl::StrCat(open.seeds().topology())},
                   {"training", absl::StrCat(open.seeds().training())},
                   {"split", absl::StrCat(open.seeds().split())}};
  json.update(ToJson(open.detail()));
  json["items"] = Json::object();
  for (const auto& [name, series] : Sorted(open.detail().items())) {
    json["items"][name] =
        std::vector(series.values().begin(), series.values().end());
  }
  return json;
}

}  // namespace

absl::Status Report(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::string format, FormatOf(arguments));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const Json facts,
                   GatherFacts(connection, arguments.campaign));
  const std::string text = format == "html"       ? ReportHtml(facts)
                           : format == "markdown" ? ReportMarkdown(facts)
                           : format == "csv"      ? ReportCsv(facts)
                                                  : DumpJson(facts, 2) + "\n";
  std::string file = arguments.file;
  if (file.empty() && format == "html") {
    file = facts["campaign"]["name"].get<std::string>() + "-report.html";
  }
  if (file.empty() || file == "-") {
    return arguments.json ? Emit(arguments, facts, "") : EmitAsItIs(text);
  }
  RETURN_IF_ERROR(WriteFile(file, text));
  return Emit(arguments, {{"file", file}, {"format", format}},
              absl::StrCat("Wrote ", file, "\n"));
}

absl::Status UnsealCampaign(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about,
                   connection.GetCampaign(arguments.campaign));
  const std::string& name = about.campaign().name();
  const Path folder =
      arguments.folder.empty() ? name + "-unsealed" : arguments.folder;
  RETURN_IF_ERROR(RequireUnused(folder));
  auto request = About<v1::UnsealRequest>(name);
  v1::UnsealResponse page;
  std::optional<File> file;
  int runs = 0;
  do {
    ASSIGN_OR_RETURN(page, connection.Call<v1::UnsealResponse>(request));
    if (!file) {
      RETURN_IF_ERROR(MakeFolder(folder));
      ASSIGN_OR_RETURN(file,
                       File::Open(folder / "runs.jsonl", O_WRONLY | O_CREAT));
    }
    for (const v1::UnsealedRun& open : page.runs()) {
      RETURN_IF_ERROR(file->Write(DumpJson(UnsealedJson(open)) + "\n"));
      request.set_after(open.run().id());
      ++runs;
    }
  } while (!page.runs().empty());
  Json campaign = ToJson(page.campaign());
  campaign["secret"] = page.campaign().secret();
  RETURN_IF_ERROR(
      WriteFile(folder / "campaign.json", DumpJson(campaign, 2) + "\n"));
  return Emit(
      arguments, {{"campaign", name}, {"folder", folder}, {"runs", runs}},
      absl::StrCat("Wrote the secret of ", name,
                   ", and the seeds and per-item results of ",
                   Count(runs, "run"), ", to ", folder.string(), ".\n"));
}

}  // namespace temper
