#include "client/commands/submitting.h"

#include <algorithm>

#include "client/render/board_text.h"
#include "client/render/live.h"
#include "client/render/table.h"
#include "common/api/names.h"
#include "common/base/files.h"
#include "common/base/git_repository.h"
#include "common/spec/committed_recipe.h"
#include "common/spec/submission.h"
#include "common/spec/task_options.h"

namespace temper::client {

namespace {

absl::StatusOr<v1::SubmitRequest> FromDisk(
    const std::string& file, const std::vector<std::string>& overrides) {
  ASSIGN_OR_RETURN(const v1::InputFile recipe, spec::ReadInputFile(file));
  return spec::SubmissionOf(recipe, overrides);
}

// The client fetches from git itself. The coordinator only records the commit.
absl::StatusOr<v1::SubmitRequest> FromGit(const SubmissionFlags& flags) {
  ASSIGN_OR_RETURN(const auto scratch, ScratchFolder::In(CacheFolder()));
  const bool local = Exists(flags.git);
  const std::string url =
      local ? ResolvePath(".", flags.git).string() : flags.git;
  Repository repository(url);
  if (!local) {
    ASSIGN_OR_RETURN(repository, Repository::Mirror(scratch.path()));
    RETURN_IF_ERROR(repository.Fetch(url, {flags.ref}, /*shallow=*/true));
  }
  const auto sha = repository.Resolve(local ? flags.ref : "FETCH_HEAD");
  if (absl::IsAborted(sha.status())) {
    return BadInput("cannot find '", flags.ref, "' in ",
                    WithoutCredentials(url), ": ", sha.status().message());
  }
  RETURN_IF_ERROR(sha.status());
  ASSIGN_OR_RETURN(const std::string prefix, repository.Prefix());
  ASSIGN_OR_RETURN(
      v1::SubmitRequest request,
      spec::SubmissionAt(
          repository, *sha,
          prefix + (flags.file.empty() ? spec::kDefaultRecipePath : flags.file),
          flags.overrides));
  request.mutable_commit()->set_repository(Printable(WithoutCredentials(url)));
  request.mutable_commit()->set_ref(Printable(flags.ref));
  return request;
}

}  // namespace

void SubmissionFlags::AddTo(CLI::App& app) {
  AddRecipe(app, file, overrides);
  AddCampaignName(app, campaign);
  app.add_option("--parent", parent, "The PR that it builds on")
      ->type_name("N");
  AddAuthor(app, author);
  app.add_option("--priority", priority,
                 "From -100 to 100; above 0 needs an admin");
  app.add_flag(
      "--post-hoc", post_hoc,
      "If it cannot finish by the deadline, run it anyway; it then cannot win");
  app.add_flag("--wait", wait, "Wait for the scores");
}

std::string AuthorOf(const std::string& named) {
  return Printable(named.empty() ? Env("USER") : named);
}

absl::StatusOr<v1::SubmitRequest> MakeSubmission(const std::string& campaign,
                                                 const std::string& file) {
  SubmissionFlags flags;
  flags.campaign = campaign;
  flags.file = file;
  return MakeSubmission(flags);
}

absl::StatusOr<v1::SubmitRequest> MakeSubmission(const SubmissionFlags& flags) {
  if (flags.file.empty() && flags.git.empty()) {
    return BadInput("name a RECIPE, or give --git REPO");
  }
  ASSIGN_OR_RETURN(v1::SubmitRequest request,
                   flags.git.empty() ? FromDisk(flags.file, flags.overrides)
                                     : FromGit(flags));
  request.set_campaign(Printable(flags.campaign));
  request.set_author(AuthorOf(flags.author));
  request.set_parent(flags.parent);
  request.set_priority(flags.priority);
  request.set_post_hoc(flags.post_hoc);
  return request;
}

absl::StatusOr<std::vector<v1::Pr>> AwaitPrs(Connection& connection,
                                             const std::vector<int>& numbers) {
  ASSIGN_OR_RETURN(auto updates,
                   connection.ListEvents(-1, absl::ZeroDuration()));
  connection.BePatient();
  LiveDisplay display;
  std::vector<v1::Pr> prs(numbers.size());
  while (true) {
    Table frame({"", "", ""});
    for (size_t i = 0; i < prs.size(); ++i) {
      // A PR that is not running changes only with an event.
      if (prs[i].number() == 0 || prs[i].state() == v1::PR_STATE_RUNNING ||
          std::ranges::count(updates.events(), numbers[i], &v1::Event::pr) >
              0) {
        ASSIGN_OR_RETURN(const auto reply, connection.GetPr(numbers[i]));
        prs[i] = reply.pr();
      }
      for (const v1::Run& run : prs[i].runs()) {
        if (!api::IsAuthors(run)) continue;
        frame.Add({RunOwner(run), RunKind(run), RunStatus(run, true)});
        display.Milestone(absl::StrCat(run.id()),
                          absl::StrCat(RunOwner(run), " ", RunKind(run), ": ",
                                       RunStatus(run, false)));
      }
    }
    if (std::ranges::none_of(
            prs, [](const auto& pr) { return api::IsActive(pr); })) {
      return prs;
    }
    display.Show(frame.Render());
    ASSIGN_OR_RETURN(updates, connection.ListEvents(updates.cursor(),
                                                    absl::Milliseconds(500)));
  }
}

absl::Status RequireScored(const std::vector<v1::Pr>& prs) {
  for (const v1::Pr& pr : prs) {
    for (const v1::Run& run : pr.runs()) {
      if (run.state() == v1::RUN_STATE_SCORED ||
          run.origin() != v1::ORIGIN_UNSPECIFIED) {
        continue;
      }
      return absl::AbortedError(absl::StrCat(RunOwner(run), ", ",
                                             api::Name(run.split()),
                                             " run: ", RunStatus(run, false)));
    }
  }
  return absl::OkStatus();
}

}  // namespace temper::client
