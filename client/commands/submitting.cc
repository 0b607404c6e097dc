#include "client/commands/submitting.h"

#include <algorithm>

#include "client/render/board_text.h"
#include "client/render/live.h"
#include "client/render/table.h"
#include "common/files.h"
#include "common/git/committed_recipe.h"
#include "common/git/repository.h"
#include "common/input/recipe_file.h"
#include "common/input/task_options.h"
#include "common/names.h"
#include "common/submission.h"

namespace temper {

namespace {

absl::StatusOr<v1::SubmitRequest> FromDisk(
    const std::string& file, const std::vector<std::string>& overrides) {
  ASSIGN_OR_RETURN(const v1::InputFile recipe, ReadInputFile(file));
  return SubmissionOf(recipe, overrides);
}

// The fetch is this user's own: the coordinator is only told of the commit.
absl::StatusOr<v1::SubmitRequest> FromGit(
    const Arguments& arguments, const std::string& file,
    const std::vector<std::string>& overrides) {
  ASSIGN_OR_RETURN(const auto scratch, ScratchFolder::In(CacheFolder()));
  const bool local = Exists(arguments.git);
  const std::string url =
      local ? ResolvePath(".", arguments.git).string() : arguments.git;
  Repository repository(url);
  if (!local) {
    ASSIGN_OR_RETURN(repository, Repository::Mirror(scratch.path()));
    RETURN_IF_ERROR(repository.Fetch(url, {arguments.ref}, /*shallow=*/true));
  }
  const auto sha = repository.Resolve(local ? arguments.ref : "FETCH_HEAD");
  if (absl::IsAborted(sha.status())) {
    return BadInput("cannot find '", arguments.ref, "' in ",
                    WithoutCredentials(url), ": ", sha.status().message());
  }
  RETURN_IF_ERROR(sha.status());
  ASSIGN_OR_RETURN(const std::string prefix, repository.Prefix());
  ASSIGN_OR_RETURN(
      v1::SubmitRequest request,
      SubmissionAt(repository, *sha,
                   prefix + (file.empty() ? kDefaultRecipePath : file),
                   overrides));
  request.mutable_commit()->set_repository(Printable(WithoutCredentials(url)));
  request.mutable_commit()->set_ref(Printable(arguments.ref));
  return request;
}

}  // namespace

std::string AuthorOf(const Arguments& arguments) {
  return Printable(arguments.author.empty() ? Env("USER") : arguments.author);
}

absl::StatusOr<v1::SubmitRequest> MakeSubmission(
    const Arguments& arguments, const std::string& file,
    const std::vector<std::string>& overrides) {
  if (file.empty() && arguments.git.empty()) {
    return BadInput("name a RECIPE, or give --git REPO");
  }
  ASSIGN_OR_RETURN(v1::SubmitRequest request,
                   arguments.git.empty() ? FromDisk(file, overrides)
                                         : FromGit(arguments, file, overrides));
  request.set_campaign(Printable(arguments.campaign));
  request.set_author(AuthorOf(arguments));
  request.set_parent(arguments.parent);
  request.set_priority(arguments.priority);
  request.set_post_hoc(arguments.post_hoc);
  return request;
}

absl::StatusOr<std::vector<v1::Pr>> AwaitPrs(Connection& connection,
                                             const std::vector<int>& numbers) {
  ASSIGN_OR_RETURN(auto news, connection.ListEvents(-1, absl::ZeroDuration()));
  connection.BePatient();
  LiveDisplay display;
  std::vector<v1::Pr> prs(numbers.size());
  while (true) {
    Table frame({"", "", ""});
    for (size_t i = 0; i < prs.size(); ++i) {
      // A PR that is not running changes only with an event.
      if (prs[i].number() == 0 || prs[i].state() == v1::PR_STATE_RUNNING ||
          std::ranges::count(news.events(), numbers[i], &v1::Event::pr) > 0) {
        ASSIGN_OR_RETURN(const auto reply, connection.GetPr(numbers[i]));
        prs[i] = reply.pr();
      }
      for (const v1::Run& run : prs[i].runs()) {
        if (!IsAuthors(run)) continue;
        frame.Add({RunOwner(run), RunKind(run), RunStatus(run, true)});
        display.Milestone(absl::StrCat(run.id()),
                          absl::StrCat(RunOwner(run), " ", RunKind(run), ": ",
                                       RunStatus(run, false)));
      }
    }
    if (std::ranges::none_of(prs,
                             [](const auto& pr) { return IsActive(pr); })) {
      return prs;
    }
    display.Show(frame.Render());
    ASSIGN_OR_RETURN(
        news, connection.ListEvents(news.cursor(), absl::Milliseconds(500)));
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
                                             Name(run.split()),
                                             " run: ", RunStatus(run, false)));
    }
  }
  return absl::OkStatus();
}

}  // namespace temper
