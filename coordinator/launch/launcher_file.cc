#include "coordinator/launch/launcher_file.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/files.h"
#include "common/home.h"
#include "common/input/document.h"
#include "common/input/fields.h"
#include "common/input/task_options.h"
#include "common/input/values.h"
#include "common/status.h"
#include "common/text.h"
#include "coordinator/launch/scheduler.h"

namespace temper {
namespace {

Field SpanField(const char* name, absl::Duration* into) {
  return {name, [into](const Node& n) {
            return Then(ReadSpan(n),
                        [&](absl::Duration span) { *into = span; });
          }};
}

Field CountField(const char* name, int* into, int min, int max) {
  return {name, [=](const Node& n) {
            return Then(ReadInteger(n, min, max),
                        [&](int count) { *into = count; });
          }};
}

absl::Status ReadEnvironment(const Node& node, JobOrder& job) {
  if (node.kind != Node::Kind::kMap) {
    return node.Error("expected lines of `NAME: value`");
  }
  for (const Node& entry : node.children) {
    if (entry.key.starts_with("TEMPER_TOKEN")) {
      return entry.Error("each job is given its own token");
    }
    if (!IsPlainName(entry.key)) return entry.Error("cannot name a variable");
    ASSIGN_OR_RETURN(job.environment[entry.key], ReadText(entry, 1 << 16));
  }
  return absl::OkStatus();
}

absl::Status ReadCommand(const Node& node, JobOrder& job) {
  job.command = absl::StrSplit(node.text, ' ', absl::SkipEmpty());
  for (const Node& word : node.children) {
    ASSIGN_OR_RETURN(job.command.emplace_back(), ReadText(word, 4096));
  }
  if (!job.command.empty() && node.kind != Node::Kind::kMap) {
    return absl::OkStatus();
  }
  return node.Error(
      "expected a list of words, such as [temper-worker, --threads, 8]");
}

}  // namespace

absl::StatusOr<LauncherSetup> ReadLauncherFile(const Path& path,
                                               const Path& jobs) {
  ASSIGN_OR_RETURN(const v1::InputFile file, ReadInputFile(path));
  ASSIGN_OR_RETURN(const Node root, ParseDocument(file.name(), file.content()));
  const Path folder = path.parent_path();
  LauncherSetup setup{.facts = {.max_jobs = 1}};
  std::string& kind = setup.facts.scheduler;
  absl::Duration idle = absl::Minutes(1);
  Node section{.kind = Node::Kind::kMap, .where = root.where};
  const auto section_of = [&](const std::string& name) {
    return Field{name, [&, name](const Node& n) {
                   section = n;
                   return kind == name
                              ? absl::OkStatus()
                              : n.Error("needs `scheduler: ", name, "`");
                 }};
  };
  RETURN_IF_ERROR(ReadFields(
      root,
      {ChoiceField("scheduler", &kind, {"local", "slurm", "kubernetes"}),
       CountField("max_jobs", &setup.facts.max_jobs, 1, 1024),
       CountField("gpus", &setup.facts.gpus, 0, 64),
       {"server",
        [&](const Node& n) {
          return Then(ReadText(n, 1000), [&](const std::string& address) {
            setup.job.environment["TEMPER_SERVER"] = address;
          });
        }},
       {"ca",
        [&](const Node& n) {
          ASSIGN_OR_RETURN(
              setup.job.authority,
              Annotate(ReadFile(ResolvePath(folder, n.text), 1 << 19),
                       n.where));
          return absl::StrContains(setup.job.authority, "PRIVATE KEY")
                     ? n.Error(
                           "every job gets this file, and it has a private key")
                     : absl::OkStatus();
        }},
       {"command", [&](const Node& n) { return ReadCommand(n, setup.job); }},
       {"environment",
        [&](const Node& n) { return ReadEnvironment(n, setup.job); }},
       SpanField("idle", &idle),
       SpanField("delay", &setup.policy.delay),
       SpanField("start_timeout", &setup.policy.start_timeout),
       SpanField("poll", &setup.poll),
       section_of("slurm"),
       section_of("kubernetes")}));
  RETURN_IF_ERROR(RequireField(root, "scheduler", "slurm"));
  if (kind == "local") {
    if (setup.facts.gpus > 0 && setup.facts.max_jobs > 1) {
      return root.Error(
          "one local worker has all this machine's GPUs; set `max_jobs: 1`");
    }
    setup.scheduler = MakeLocalScheduler(jobs);
  } else {
    ASSIGN_OR_RETURN(setup.scheduler,
                     kind == "slurm"
                         ? MakeSlurmScheduler(section, folder, jobs)
                         : MakeKubernetesScheduler(section, folder));
  }
  if (setup.poll == absl::ZeroDuration()) {
    setup.poll = absl::Seconds(kind == "local" ? 1 : 10);
  }
  if (setup.job.command.empty()) {
    setup.job.command = {kind == "kubernetes"
                             ? Path("temper-worker")
                             : SiblingProgram("temper-worker")};
  }
  setup.job.command.insert(
      setup.job.command.end(),
      {"--launched",
       absl::StrCat("--idle-seconds=", absl::ToInt64Seconds(idle))});
  return setup;
}

}  // namespace temper
