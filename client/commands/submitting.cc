#include "client/commands/submitting.h"

#include <algorithm>

#include "client/render/board_text.h"
#include "client/render/live.h"
#include "client/render/table.h"
#include "common/input/recipe_file.h"
#include "common/input/task_options.h"
#include "common/names.h"

namespace temper {

absl::StatusOr<v1::SubmitRequest> MakeSubmission(
    const Arguments& arguments, const std::string& file,
    const std::vector<std::string>& overrides) {
  auto request = About<v1::SubmitRequest>(arguments.campaign);
  ASSIGN_OR_RETURN(*request.mutable_recipe(), ReadInputFile(file));
  ASSIGN_OR_RETURN(const Attachments attachments,
                   GatherAttachments(request.recipe(), overrides));
  for (const auto& [name, content] : attachments.by_name) {
    v1::InputFile& attached = *request.add_attachments();
    attached.set_name(name);
    attached.set_content(content);
  }
  for (const std::string& assignment : overrides) {
    request.add_overrides(PrintableLines(assignment));
  }
  request.set_author(
      Printable(arguments.author.empty() ? Env("USER") : arguments.author));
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
