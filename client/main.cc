#include "client/commands/commands.h"
#include "common/command_line.h"
#include "common/status.h"

namespace temper {
namespace {

using Command = absl::Status (*)(const Arguments&);

// Binds flags to `a`, and the command that the user names to `chosen`.
class Grammar {
 public:
  Grammar(CLI::App& app, Arguments& a, Command& chosen)
      : a_(a), chosen_(chosen) {
    AddFleetCommands(app);
    AddCampaignCommands(
        *app.add_subcommand("campaign", "Open, read and close searches"));
    AddLocalCommands(app);
    AddPrCommands(app);
    AddOverviewCommands(app);
  }

 private:
  CLI::App& Add(CLI::App& parent, const char* name, Command command,
                const char* description, const std::string& example) {
    CLI::App& app = *parent.add_subcommand(name, description);
    app.add_flag("--json", a_.json, "Print one JSON document");
    app.footer("Example: temper " + example);
    app.callback([&chosen = chosen_, command] { chosen = command; });
    return app;
  }

  CLI::App& WithPr(CLI::App& app) {
    app.add_option("N", a_.pr, "The PR's number")->required();
    return app;
  }

  CLI::App& WithRecipe(CLI::App& app) {
    app.add_option("RECIPE", a_.file, "A YAML or JSON file")->required();
    app.add_option("--set", a_.overrides, "Change a key; may be repeated")
        ->type_name("K=V")
        ->allow_extra_args(false);
    return app;
  }

  CLI::App& WithCampaignFile(CLI::App& app) {
    app.add_option("--campaign", a_.campaign,
                   "A campaign file; by default, the matching game on the "
                   "practice model")
        ->type_name("FILE");
    return app;
  }

  CLI::App& WithCampaignName(CLI::App& app, const char* flag = "--campaign") {
    app.add_option(flag, a_.campaign, "Needed only if several are open")
        ->type_name("NAME");
    return app;
  }

  void AddFleetCommands(CLI::App& app) {
    CLI::App& demo =
        Add(app, "demo", Demo, "Run a whole campaign on this machine",
            "demo --model HuggingFaceTB/SmolLM2-135M-Instruct");
    demo.add_option("--model", a_.model, "A hub name, a folder, or practice");
    demo.add_option("--task", a_.task, "By default, matching-game");
    CLI::App& up = Add(app, "up", Up, "Serve a coordinator and local workers",
                       "up --workers 2");
    up.option_defaults()->always_capture_default();
    up.add_option("--workers", a_.fleet.workers, "They share the cores")
        ->check(CLI::Range(0, 1024));
    up.add_option("--host", a_.fleet.host,
                  "Where gRPC listens. Calls are not encrypted");
    up.add_option("--port", a_.fleet.port, "For gRPC; 0 picks a free one")
        ->check(CLI::Range(0, 65535));
    up.add_option("--http-port", a_.fleet.http_port,
                  "For the board's page, on loopback")
        ->check(CLI::Range(0, 65535));
  }

  void AddCampaignCommands(CLI::App& app) {
    app.require_subcommand(1);
    app.footer("Example: temper campaign create campaign.yaml");
    Add(app, "create", CreateCampaign, "Open a campaign",
        "campaign create campaign.yaml")
        .add_option("FILE", a_.file, "A YAML or JSON file")
        ->required();
    Add(app, "list", ListCampaigns, "List the campaigns", "campaign list");
    WithCampaignName(
        Add(app, "show", ShowCampaign, "Show its settings and base model",
            "campaign show crystallize"),
        "NAME,--campaign");
    WithCampaignName(Add(app, "close", CloseCampaign, "Take no more PRs",
                         "campaign close crystallize"),
                     "NAME,--campaign");
  }

  void AddLocalCommands(CLI::App& app) {
    WithCampaignFile(
        WithRecipe(Add(app, "check", Check, "Check a recipe, with no server",
                       "check recipe.yaml --set lora.rank=8")))
        .add_flag("--show-tokens", a_.show_tokens,
                  "Show what the loss will see");
    WithCampaignFile(Add(app, "topology", ShowTopology,
                         "Show the problem that a seed draws",
                         "topology --seed 7"))
        .add_option("--seed", a_.seed, "By default, the public seed")
        ->check(CLI::Range(int64_t{0}, std::numeric_limits<int64_t>::max())
                    .description(""));
    CLI::App& run = WithCampaignFile(WithRecipe(
        Add(app, "run", RunRecipe, "Do one public run here, with no server",
            "run recipe.yaml --set lr=3e-3 --out tuned")));
    run.add_option("--ranks", a_.ranks,
                   "Processes, or GPUs, to divide it among")
        ->check(CLI::Range(1, 64));
    run.add_option("--out", a_.folder, "Keep the weights, rows and log here")
        ->type_name("DIR");
  }

  void AddPrCommands(CLI::App& app) {
    CLI::App& submit = WithCampaignName(
        WithRecipe(Add(app, "submit", Submit, "Submit a recipe as a PR",
                       "submit recipe.yaml --set lr=3e-3 --parent 4 --wait")));
    submit.add_option("--parent", a_.parent, "The PR it builds on")
        ->type_name("N");
    submit.add_option("--author", a_.author, "By default, $USER");
    submit.add_flag("--wait", a_.wait, "Wait for both scores");
    Add(app, "wait", Wait, "Wait for PRs; exit 1 unless all are scored",
        "wait 3 4")
        .add_option("N", a_.prs, "Their numbers")
        ->required();
    WithPr(Add(app, "show", Show, "Show a PR beside its parent", "show 3"));
    CLI::App& logs =
        WithPr(Add(app, "logs", Logs, "Print a run's log", "logs 3 -f"));
    logs.add_flag("-f,--follow", a_.follow, "Go on until the run ends");
    logs.add_option("--split", a_.split, "public, or for an admin heldout");
    WithPr(Add(app, "cancel", Cancel, "Stop a PR's runs", "cancel 3"));
    WithPr(Add(app, "retry", Retry, "Queue a cancelled or stranded PR again",
               "retry 3"));
    WithCampaignName(
        WithPr(Add(app, "place", Place,
                   "Override the memory estimate; PR 0 is the base model",
                   "place 3 --gpus 4")))
        .add_option("--gpus", a_.gpus,
                    "How many it gets; 0 in a campaign on the CPU");
    WithPr(Add(app, "export", Export,
               "Write the public run's weights as a model folder",
               "export 3 tuned"))
        .add_option("DIR", a_.folder, "A new or empty folder")
        ->required();
  }

  void AddOverviewCommands(CLI::App& app) {
    WithCampaignName(Add(app, "list", List, "List a campaign's PRs", "list"));
    Add(app, "queue", Queue, "Show what runs, and why the rest waits", "queue");
    Add(app, "workers", Workers, "List the workers", "workers");
    CLI::App& events = Add(app, "events", Events, "Print the log of changes",
                           "events --since 40 --wait --json");
    events.add_option("--since", a_.since, "Only events after this cursor")
        ->type_name("CURSOR")
        ->check(CLI::NonNegativeNumber.description(""));
    events.add_flag("--wait", a_.wait, "Wait until there is one");
    CLI::App& board = WithCampaignName(
        Add(app, "board", ShowBoard, "Show the leaderboard", "board --watch"));
    board.add_option("--split", a_.split, "heldout (the default) or public");
    board.add_flag("--watch", a_.follow, "Keep it up to date");
  }

  Arguments& a_;
  Command& chosen_;
};

}  // namespace
}  // namespace temper

int main(int argc, char** argv) {
  CLI::App app(
      "Temper finds the recipe that teaches a model without damaging it.",
      "temper");
  temper::Arguments arguments;
  temper::Command command = nullptr;
  const temper::Grammar grammar(app, arguments, command);
  app.add_flag("--json", arguments.json, "Print one JSON document");
  app.require_subcommand(0, 1);
  app.footer("Example: temper demo");
  if (const auto code = temper::ParseFlags(app, argc, argv)) return *code;
  if (command == nullptr) {
    std::cerr << app.help();
    return 2;
  }
  return temper::ReportExit("temper", command(arguments));
}
