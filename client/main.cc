#include "client/commands/commands.h"
#include "client/completion.h"
#include "common/limits.h"
#include "common/selftest_flags.h"
#include "common/serve_flags.h"
#include "common/status.h"
#include "common/version.h"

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
    AddRankingCommands(app);
    AddResearchCommands(app);
    AddSetUpCommands(app);
    AddHypothesisCommands(
        *app.add_subcommand("hypothesis", "Freeze a rule, then test it"));
    AddTokenCommands(*app.add_subcommand(
        "token", "Give people, agents and workers their own tokens"));
    AddUpkeepCommands(app);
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

  CLI::App& WithSubmission(CLI::App& app) {
    WithCampaignName(WithRecipe(app));
    app.add_option("--parent", a_.parent, "The PR it builds on")
        ->type_name("N");
    app.add_option("--author", a_.author,
                   "For an admin; anyone else is their token's name");
    app.add_option("--priority", a_.priority,
                   "From -100 to 100; above 0 needs an admin");
    app.add_flag("--post-hoc", a_.post_hoc,
                 "If it cannot make the deadline, run it outside the contest");
    app.add_flag("--wait", a_.wait, "Wait for the scores");
    return app;
  }

  CLI::App& WithRuns(CLI::App& app, const char* description, int fewest = 1) {
    app.add_option("--runs", a_.runs, description)
        ->type_name("K")
        ->check(CLI::Range(fewest, kMaxTopologies).description(""));
    return app;
  }

  void AddFleetCommands(CLI::App& app) {
    CLI::App& demo =
        Add(app, "demo", Demo, "Run a whole campaign on this machine",
            "demo --model HuggingFaceTB/SmolLM2-135M-Instruct");
    demo.add_option("--model", a_.model, "A hub name, a folder, or practice");
    demo.add_option("--task", a_.task,
                    "matching-game (the default), questions, "
                    "group-composition, linearize or ablation");
    CLI::App& up = Add(app, "up", Up, "Serve a coordinator and local workers",
                       "up --workers 2");
    up.option_defaults()->always_capture_default();
    up.add_option("--workers", a_.fleet.workers, "They share the cores")
        ->check(CLI::Range(0, 1024));
    AddServeFlags(up, a_.fleet.serve);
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
    const char* name = "NAME,--campaign";
    WithCampaignName(Add(app, "close", CloseCampaign,
                         "Finish its PRs, then hold the sealed final",
                         "campaign close crystallize --wait"),
                     name)
        .add_flag("--wait", a_.wait, "Wait for the verdict");
    WithCampaignName(Add(app, "pause", PauseCampaign, "Start none of its runs",
                         "campaign pause crystallize"),
                     name);
    WithCampaignName(Add(app, "resume", ResumeCampaign, "Start them again",
                         "campaign resume crystallize"),
                     name);
    WithCampaignName(
        Add(app, "unseal", UnsealCampaign,
            "After the final, export its seeds and per-item results",
            "campaign unseal crystallize --out published"),
        name)
        .add_option("--out", a_.folder, "By default, NAME-unsealed")
        ->type_name("DIR");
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
    WithCampaignFile(Add(app, "score", ScoreWeights,
                         "Score outside weights on the public problem",
                         "score tuned --campaign campaign.yaml"))
        .add_option("DIR", a_.file, "Safetensors weights, or a PEFT adapter")
        ->required();
  }

  void AddPrCommands(CLI::App& app) {
    CLI::App& submit =
        WithRuns(WithSubmission(
                     Add(app, "submit", Submit, "Submit a recipe as a PR",
                         "submit recipe.yaml --set lr=3e-3 --parent 4 --wait")),
                 "Held-out runs; by default, 1");
    submit.get_option("RECIPE")->required(false);
    CLI::Option* git = submit
                           .add_option("--git", a_.git,
                                       "Read RECIPE, by default recipe.yaml, "
                                       "from a commit of this repository")
                           ->type_name("REPO");
    submit
        .add_option("--ref", a_.ref,
                    "A branch, tag or commit; by default, HEAD")
        ->needs(git);
    Add(app, "wait", Wait, "Wait for PRs; exit 1 unless all are scored",
        "wait 3 4")
        .add_option("N", a_.prs, "Their numbers")
        ->required();
    WithPr(Add(app, "show", Show, "Show a PR beside its parent", "show 3"));
    CLI::App& logs =
        WithPr(Add(app, "logs", Logs, "Print a run's log", "logs 3 -f"));
    logs.add_flag("-f,--follow", a_.follow, "Go on until the run ends");
    logs.add_option("--split", a_.split, "public, or for an admin heldout");
    logs.add_option("--topology", a_.topology,
                    "Which of that split's runs, from 1");
    WithPr(Add(app, "cancel", Cancel, "Stop a PR's runs", "cancel 3"));
    WithPr(Add(app, "retry", Retry, "Queue a cancelled or stranded PR again",
               "retry 3"));
    WithCampaignName(
        WithPr(Add(app, "place", Place,
                   "Override the memory estimate; PR 0 is the base model",
                   "place 3 --gpus 4")))
        .add_option("--gpus", a_.gpus,
                    "How many it gets; 0 in a campaign on the CPU");
    WithPr(Add(app, "priority", Prioritize, "Move a PR in the queue",
               "priority 3 10"))
        .add_option("PRIORITY", a_.priority,
                    "From -100 to 100; above 0 needs an admin")
        ->required();
    CLI::App& exporting = WithPr(Add(
        app, "export", Export,
        "Write the public run's weights as a model folder", "export 3 tuned"));
    exporting.add_option("DIR", a_.folder, "A new or empty folder")->required();
    exporting.add_flag(
        "--adapter", a_.adapter,
        "For a LoRA run, write its PEFT adapter instead of merging it");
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
    board.add_option("--split", a_.split,
                     "heldout (the default), public or sealed");
    board
        .add_option(
            "--limit", a_.limit,
            "Rows to show, or 0 for all; by default 50, and all as JSON")
        ->check(CLI::NonNegativeNumber.description(""));
    board.add_flag("--watch", a_.follow, "Keep it up to date");
    CLI::App& report = WithCampaignName(Add(app, "report", Report,
                                            "Write the campaign's report",
                                            "report report.html"));
    report.add_option(
        "FILE,--out", a_.file,
        "By default, NAME-report.html, and standard output for other formats");
    report.add_option("--format", a_.format,
                      "html, markdown, csv or json; by default, as FILE ends");
  }

  void AddRankingCommands(CLI::App& app) {
    WithRuns(
        WithPr(Add(app, "replicate", Replicate, "Give a PR more held-out runs",
                   "replicate 3 --runs 4 --wait")),
        "How many more; by default, 1")
        .add_flag("--wait", a_.wait, "Wait for their scores");
    CLI::App& calibrate = WithCampaignName(WithRuns(
        Add(app, "calibrate", Calibrate, "Measure chance, noise and throughput",
            "calibrate reference.yaml --runs 5"),
        "Topologies; by default, 5", 3));
    calibrate.add_option(
        "RECIPE", a_.file,
        "The reference; by default the leader, or else an example");
    CLI::App& compare =
        Add(app, "compare", Compare, "Say whether B is better than A",
            "compare 3 4   or   temper compare --files a.csv b.csv");
    compare.add_option("A_B", a_.pair, "Two PRs, or two files")
        ->required()
        ->expected(2);
    CLI::Option* files = compare.add_flag(
        "--files", a_.files, "Compare files of id and score, with no server");
    compare
        .add_option("--margin", a_.margin, "A difference too small to matter")
        ->capture_default_str();
    compare.add_flag("--lower-is-better", a_.lower_is_better, "As for a loss")
        ->needs(files);
    compare
        .add_flag("--shared-only", a_.shared_only,
                  "Leave out ids that only one file has")
        ->needs(files);
    CLI::App& sweep = WithRuns(
        WithSubmission(Add(app, "sweep", Sweep,
                           "Submit variations of a recipe as one study",
                           "sweep recipe.yaml --vary lr=1e-3,3e-3 --vary "
                           "l2_sp=0,0.01 --factorial")),
        "Held-out runs of each; by default 1, and 3 in a factorial design");
    sweep
        .add_option(
            "--vary", a_.design.vary,
            "A key and its values, or with --random LOW..HIGH; may be repeated")
        ->required()
        ->type_name("K=V1,V2")
        ->allow_extra_args(false);
    CLI::Option* random =
        sweep
            .add_option("--random", a_.design.random,
                        "Draw this many instead of the whole grid")
            ->check(CLI::PositiveNumber.description(""));
    sweep
        .add_flag("--factorial", a_.design.factorial,
                  "Two values of each key, with replicates")
        ->excludes(random);
    sweep.add_option("--seed", a_.design.seed, "For the draws")->needs(random);
    sweep.add_option("--study", a_.name, "Its name");
    CLI::App& analyze =
        WithCampaignName(Add(app, "analyze", AnalyzeStudy,
                             "Give a study's main effects and interactions",
                             "analyze --metric retention"));
    analyze.add_option("STUDY", a_.name, "By default, the newest");
    analyze.add_option("--metric", a_.metric, "What to explain")
        ->capture_default_str();
  }

  void AddResearchCommands(CLI::App& app) {
    WithCampaignName(Add(app, "brief", ShowBrief,
                         "Say what a newcomer or an agent needs to know",
                         "brief"));
    WithCampaignName(Add(app, "ideas", Ideas,
                         "Rank the ideas by held-out evidence", "ideas"));
    CLI::App& note = WithCampaignName(
        Add(app, "note", Note, "Add a dated note to an idea",
            "note 'Above 1e-2 it stops learning' --idea anchor --pr 7"));
    note.add_option("TEXT", a_.text, "What was learned")->required();
    note.add_option("--idea", a_.name, "By default, the PR's");
    note.add_option("--pr", a_.pr, "The PR that it is about")->type_name("N");
    WithCampaignName(
        Add(app, "tree", Tree, "Show which PR builds on which", "tree"));
    WithPr(Add(app, "source", Source, "Write out a PR's recipe, code and data",
               "source 3 review"))
        .add_option("DIR", a_.folder, "By default, pr-N");
    WithCampaignName(Add(app, "heads", Heads,
                         "Show what became of a watched repository's refs",
                         "heads"));
    CLI::App& plan = WithCampaignName(
        Add(app, "plan", RunPlan,
            "Search a space of recipes; run it again to resume",
            "plan space.yaml --budget 60"));
    plan.add_option("SPACE", a_.file, "A YAML or JSON file")->required();
    plan.add_option("--budget", a_.budget,
                    "PRs in all, with those that it has made before")
        ->required()
        ->check(CLI::Range(1, kMaxConditions).description(""));
    plan.add_option("--parallel", a_.parallel,
                    "PRs at once; by default, one more than the fleet can run")
        ->check(CLI::Range(1, kMaxConditions).description(""));
    plan.add_option("--author", a_.author,
                    "For an admin; anyone else is their token's name");
    WithCampaignFile(Add(app, "schema", Schema, "Print a recipe's JSON Schema",
                         "schema > recipe.schema.json"));
    WithCampaignName(
        Add(app, "mcp", Mcp,
            "Serve an agent's tools over the Model Context Protocol", "mcp"));
  }

  void AddSetUpCommands(CLI::App& app) {
    CLI::App& init = Add(
        app, "init", Init, "Write a starter campaign, recipe and search space",
        "init search --model HuggingFaceTB/SmolLM2-135M-Instruct");
    init.add_option("DIR", a_.folder, "By default, this folder");
    init.add_option("--model", a_.model, "A hub name, a folder, or practice");
    CLI::Option* train = init.add_option(
        "--train", a_.train, "Your own training rows: JSON Lines or CSV");
    train->needs(init.add_option("--questions", a_.questions,
                                 "What a good model should answer")
                     ->needs(train));
    CLI::App& fetch = WithCampaignFile(
        Add(app, "fetch", Fetch,
            "Fill the model cache, for machines with no internet",
            "fetch Qwen/Qwen2.5-14B-Instruct"));
    fetch.add_option("MODEL", a_.model, "A hub name, or practice");
    fetch.add_option("--revision", a_.revision,
                     "The hub's commit, as `temper campaign show` gives it");
    Add(app, "completion", Completion, "Print a shell's completion script",
        "completion bash >> ~/.bashrc")
        .add_option("SHELL", a_.name, "bash, zsh or fish")
        ->required();
  }

  void AddHypothesisCommands(CLI::App& app) {
    app.require_subcommand(1);
    app.footer("Example: temper hypothesis register rule.yaml");
    CLI::App& first = Add(app, "register", RegisterHypothesis,
                          "Freeze a rule and queue its runs",
                          "hypothesis register rule.yaml --wait");
    CLI::App& later = Add(app, "supersede", RegisterHypothesis,
                          "Register a later reading; the earlier stays",
                          "hypothesis supersede 1 more-seeds.yaml");
    CLI::App& show =
        Add(app, "show", ShowHypothesis,
            "Show one with its evidence, or list all", "hypothesis show 1");
    later.add_option("N", a_.hypothesis, "The earlier one's number")
        ->required()
        ->check(CLI::PositiveNumber.description(""));
    show.add_option("N", a_.hypothesis, "Its number");
    for (CLI::App* command : {&first, &later}) {
      command->add_option("FILE", a_.file, "A YAML or JSON file")->required();
    }
    for (CLI::App* command : {&first, &later, &show}) {
      WithCampaignName(*command).add_flag("--wait", a_.wait,
                                          "Wait for the verdict");
    }
  }

  void AddTokenCommands(CLI::App& app) {
    app.require_subcommand(1);
    app.footer("Example: temper token create agent-1 > agent-1.env");
    CLI::App& create = Add(app, "create", CreateToken,
                           "Make one, and print it as environment variables",
                           "token create gpu-box --role heldout-worker");
    create
        .add_option("NAME", a_.name, "A submitter's is the author of its PRs")
        ->required();
    create
        .add_option("--role", a_.role,
                    "viewer, submitter, worker, heldout-worker or admin")
        ->capture_default_str();
    Add(app, "list", ListTokens, "List them", "token list");
    Add(app, "revoke", RevokeToken, "End one at once", "token revoke agent-1")
        .add_option("NAME", a_.name, "Its name")
        ->required();
  }

  void AddUpkeepCommands(CLI::App& app) {
    Add(app, "drain", Drain, "Have a worker finish its runs and exit",
        "drain gpu-box")
        .add_option("WORKER", a_.name, "Its id, or a name for all that have it")
        ->required();
    CLI::App& backup = Add(app, "backup", Backup,
                           "Copy a running coordinator's store and weights",
                           "backup backups/monday");
    backup.add_option("DIR", a_.folder, "A new or empty folder")->required();
    backup.add_flag("--no-weights", a_.no_weights, "Only the store");
    CLI::App& restore =
        Add(app, "restore", Restore, "Put a backup in TEMPER_HOME",
            "restore backups/monday");
    restore.add_option("DIR", a_.folder, "What `temper backup` wrote")
        ->required();
    restore.add_flag("--force", a_.force, "Set aside the store that is there");
    CLI::App& doctor = Add(app, "doctor", CheckMachine,
                           "Check this machine, and its way to the coordinator",
                           "doctor --campaign campaign.yaml");
    CLI::Option* campaign =
        doctor
            .add_option("--campaign", a_.campaign,
                        "Also fetch and check this campaign's model")
            ->type_name("FILE");
    doctor
        .add_flag(
            "--launcher", a_.launcher,
            "Instead, check from inside a job of the coordinator's launcher")
        ->excludes(campaign);
    AddSelfTestFlags(
        Add(app, "selftest", SelfTest,
            "Check this machine's GPU, or its CPU, against known results",
            "selftest --out selftest.json"),
        a_.selftest);
    Add(app, "launches", Launches, "List the launcher's jobs", "launches");
  }

  Arguments& a_;
  Command& chosen_;
};

Vocabulary VocabularyOf(const CLI::App& app) {
  Vocabulary words{app.get_name()};
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      words.flags.push_back("--" + name);
    }
  }
  for (const CLI::App* command : app.get_subcommands({})) {
    words.commands.push_back(VocabularyOf(*command));
  }
  return words;
}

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
  app.set_version_flag("--version", std::string(temper::Version()));
  if (argc > 1 && std::string_view(argv[1]) == "__complete") {
    std::cout << temper::Completions(temper::VocabularyOf(app),
                                     {argv + 2, argv + argc});
    return 0;
  }
  if (const auto code = temper::ParseFlags(app, argc, argv)) return *code;
  if (command == nullptr) {
    std::cerr << app.help();
    return 2;
  }
  return temper::ReportExit("temper", command(arguments));
}
