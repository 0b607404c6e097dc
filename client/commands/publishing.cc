// Commands that export a campaign's report and its secrets.
#include <fcntl.h>

#include "absl/strings/ascii.h"
#include "client/commands/shared_flags.h"
#include "client/report/facts.h"
#include "client/report/report.h"
#include "common/api/names.h"
#include "common/base/sorted.h"

namespace temper::client {
namespace {

struct ReportFlags : CampaignFlags {
  void AddTo(CLI::App& app) override {
    CampaignFlags::AddTo(app);
    app.add_option(
        "FILE,--out", file,
        "By default, NAME-report.html for HTML, and otherwise standard output");
    app.add_option(
        "--format", format,
        "html, markdown, csv or json; by default, from FILE's extension");
  }

  std::string file;
  std::string format;
};

absl::StatusOr<std::string> FormatOf(const ReportFlags& flags) {
  std::string name = flags.format;
  if (name.empty() && Path(flags.file).has_extension()) {
    name = Path(flags.file).extension().string().substr(1);
  }
  absl::AsciiStrToLower(&name);
  if (name.empty()) {
    return flags.json && flags.file.empty() ? "json" : "html";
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
  Json json = api::ToJson(open.run());
  // As strings: many JSON parsers would round a 63-bit integer.
  json["seeds"] = {{"topology", absl::StrCat(open.seeds().topology())},
                   {"training", absl::StrCat(open.seeds().training())},
                   {"split", absl::StrCat(open.seeds().split())}};
  json.update(api::ToJson(open.detail()));
  json["items"] = Json::object();
  for (const auto& [name, series] : Sorted(open.detail().items())) {
    json["items"][name] =
        std::vector(series.values().begin(), series.values().end());
  }
  return json;
}

absl::Status Report(const ReportFlags& flags) {
  ASSIGN_OR_RETURN(const std::string format, FormatOf(flags));
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const Json facts, GatherFacts(connection, flags.campaign));
  const std::string text = format == "html"       ? ReportHtml(facts)
                           : format == "markdown" ? ReportMarkdown(facts)
                           : format == "csv"      ? ReportCsv(facts)
                                                  : DumpJson(facts, 2) + "\n";
  std::string file = flags.file;
  if (file.empty() && format == "html") {
    file = facts["campaign"]["name"].get<std::string>() + "-report.html";
  }
  if (file.empty() || file == "-") {
    return flags.json ? Emit(flags, facts, "") : EmitAsItIs(text);
  }
  RETURN_IF_ERROR(WriteFile(file, text));
  return Emit(flags, {{"file", file}, {"format", format}},
              absl::StrCat("Wrote ", file, "\n"));
}

const Command kReportCommand({"report", "Write the campaign's report",
                              "report report.html", Topic::kResults},
                             Report);

struct UnsealFlags : CommandFlags {
  void AddTo(CLI::App& app) override {
    AddCampaignName(app, campaign, "NAME,--campaign");
    app.add_option("--out", folder, "By default, NAME-unsealed")
        ->type_name("DIR");
  }

  std::string campaign;
  std::string folder;
};

absl::Status UnsealCampaign(const UnsealFlags& flags) {
  ASSIGN_OR_RETURN(Connection connection, Connection::Find());
  ASSIGN_OR_RETURN(const auto about, connection.GetCampaign(flags.campaign));
  const std::string& name = about.campaign().name();
  const Path folder = flags.folder.empty() ? name + "-unsealed" : flags.folder;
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
  Json campaign = api::ToJson(page.campaign());
  campaign["secret"] = page.campaign().secret();
  RETURN_IF_ERROR(
      WriteFile(folder / "campaign.json", DumpJson(campaign, 2) + "\n"));
  return Emit(
      flags, {{"campaign", name}, {"folder", folder}, {"runs", runs}},
      absl::StrCat("Wrote the secret of ", name,
                   ", and the seeds and per-item results of ",
                   Count(runs, "run"), ", to ", folder.string(), ".\n"));
}

const Command kCampaignUnsealCommand(
    {"campaign unseal",
     "After the final, export its seeds and per-item results",
     "campaign unseal crystallize --out published"},
    UnsealCampaign);

}  // namespace
}  // namespace temper::client
