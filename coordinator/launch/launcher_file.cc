#include "coordinator/launch/launcher_file.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/formats/document.h"
#include "common/formats/fields.h"
#include "common/formats/values.h"
#include "common/spec/task_options.h"
#include "coordinator/launch/scheduler.h"

namespace temper::coordinator {
namespace {

formats::Field SpanField(const char* name, absl::Duration* into) {
  return {name, [into](const formats::Node& n) {
            return formats::Then(formats::ReadSpan(n),
                                 [&](absl::Duration span) { *into = span; });
          }};
}

formats::Field CountField(const char* name, int* into, int min, int max) {
  return {name, [=](const formats::Node& n) {
            return formats::Then(formats::ReadInteger(n, min, max),
                                 [&](int count) { *into = count; });
          }};
}

absl::Status ReadEnvironment(const formats::Node& node, JobOrder& job) {
  if (node.kind != formats::Node::Kind::kMap) {
    return node.Error("expected lines of `NAME: value`");
  }
  for (const formats::Node& entry : node.children) {
    if (entry.key.starts_with("TEMPER_TOKEN")) {
      return entry.Error("each job is given its own token");
    }
    if (!IsPlainName(entry.key)) return entry.Error("cannot name a variable");
    ASSIGN_OR_RETURN(job.environment[entry.key],
                     formats::ReadText(entry, 1 << 16));
  }
  return absl::OkStatus();
}

absl::Status ReadCommand(const formats::Node& node, JobOrder& job) {
  job.command = absl::StrSplit(node.text, ' ', absl::SkipEmpty());
  for (const formats::Node& word : node.children) {
    ASSIGN_OR_RETURN(job.command.emplace_back(), formats::ReadText(word, 4096));
  }
  if (!job.command.empty() && node.kind != formats::Node::Kind::kMap) {
    return absl::OkStatus();
  }
  return node.Error(
      "expected a list of words, such as [temper-worker, --threads, 8]");
}

}  // namespace

absl::StatusOr<LauncherSetup> ReadLauncherFile(const Path& path,
                                               const Path& jobs) {
  ASSIGN_OR_RETURN(const v1::InputFile file, spec::ReadInputFile(path));
  ASSIGN_OR_RETURN(const formats::Node root,
                   formats::ParseDocument(file.name(), file.content()));
  const Path folder = path.parent_path();
  LauncherSetup setup{.facts = {.max_jobs = 1}};
  std::string& kind = setup.facts.scheduler;
  absl::Duration idle = absl::Minutes(1);
  formats::Node section{.kind = formats::Node::Kind::kMap, .where = root.where};
  const auto section_of = [&](const std::string& name) {
    return formats::Field{
        name, [&, name](const formats::Node& n) {
          section = n;
          return kind == name ? absl::OkStatus()
                              : n.Error("needs `scheduler: ", name, "`");
        }};
  };
  RETURN_IF_ERROR(formats::ReadFields(
      root,
      {formats::ChoiceField("scheduler", &kind,
                            {"local", "slurm", "kubernetes"}),
       CountField("max_jobs", &setup.facts.max_jobs, 1, 1024),
       CountField("gpus", &setup.facts.gpus, 0, 64),
       {"server",
        [&](const formats::Node& n) {
          return formats::Then(
              formats::ReadText(n, 1000), [&](const std::string& address) {
                setup.job.environment["TEMPER_SERVER"] = address;
              });
        }},
       {"ca",
        [&](const formats::Node& n) {
          ASSIGN_OR_RETURN(
              setup.job.authority,
              Annotate(ReadFile(ResolvePath(folder, n.text), 1 << 19),
                       n.where));
          return absl::StrContains(setup.job.authority, "PRIVATE KEY")
                     ? n.Error(
                           "every job gets this file, and it has a private key")
                     : absl::OkStatus();
        }},
       {"command",
        [&](const formats::Node& n) { return ReadCommand(n, setup.job); }},
       {"environment",
        [&](const formats::Node& n) { return ReadEnvironment(n, setup.job); }},
       SpanField("idle", &idle),
       SpanField("delay", &setup.policy.delay),
       SpanField("start_timeout", &setup.policy.start_timeout),
       SpanField("poll", &setup.poll),
       section_of("slurm"),
       section_of("kubernetes")}));
  RETURN_IF_ERROR(formats::RequireField(root, "scheduler", "slurm"));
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

}  // namespace temper::coordinator
