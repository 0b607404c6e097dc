// Ideas, lineage, a PR's files, and a watched repository's refs.

#include <algorithm>

#include "common/base/status.h"
#include "common/spec/attachments.h"
#include "coordinator/schedule/notes.h"
#include "coordinator/service/call.h"
#include "coordinator/state/change.h"
#include "coordinator/state/decision.h"
#include "coordinator/view/ideas.h"
#include "coordinator/view/view.h"
#include "temper/v1/research.pb.h"

namespace temper::coordinator {

absl::Status Serve(const Call& call, const v1::AddNoteRequest& request,
                   v1::AddNoteResponse& reply) {
  v1::Note note = request.note();
  note.set_author(call.caller.name);
  ASSIGN_OR_RETURN(
      const v1::Receipt receipt,
      call.Change(request, [&](Decision& decision, v1::Receipt& made) {
        ASSIGN_OR_RETURN(const auto* campaign,
                         decision.state.FindCampaign(note.campaign()));
        note.set_campaign(campaign->name());
        ASSIGN_OR_RETURN(const int number, AddNote(note, decision));
        made.set_campaign(campaign->name());
        made.set_number(number);
        return absl::OkStatus();
      }));
  return call.Look([&](const View& view) {
    const auto& notes = view.state().index(receipt.campaign()).notes;
    const auto found =
        std::ranges::find(notes, receipt.number(), &v1::Note::number);
    if (found == notes.end()) return Deleted();
    *reply.mutable_note() = *found;
    return absl::OkStatus();
  });
}

absl::Status Serve(const Call& call, const v1::ListIdeasRequest& request,
                   v1::ListIdeasResponse& reply) {
  call.service.ledger.Refit();
  return call.LookAtCampaign(
      request.campaign(), [&](const View& view, const v1::Campaign& campaign) {
        reply = RankIdeas(view, campaign);
        return absl::OkStatus();
      });
}

absl::Status Serve(const Call& call, const v1::GetLineageRequest& request,
                   v1::GetLineageResponse& reply) {
  call.service.ledger.Refit();
  return call.LookAtCampaign(
      request.campaign(), [&](const View& view, const v1::Campaign& campaign) {
        reply = TraceLineage(view, campaign, request.offset());
        return absl::OkStatus();
      });
}

absl::Status Serve(const Call& call, const v1::GetSourceRequest& request,
                   v1::GetSourceResponse& reply) {
  v1::Pr pr;
  RETURN_IF_ERROR(call.ShowPr(request.pr(), pr));
  for (const auto& [name, digest] : spec::FilesOf(pr.recipe())) {
    v1::InputFile& file = *reply.add_files();
    file.set_name(name);
    ASSIGN_OR_RETURN(*file.mutable_content(),
                     call.service.ledger.store().Attachment(digest));
  }
  return absl::OkStatus();
}

absl::Status Serve(const Call& call, const v1::ListHeadsRequest& request,
                   v1::ListHeadsResponse& reply) {
  constexpr int kHeadsAPage = 1000;
  return call.LookAtCampaign(
      request.campaign(), [&](const View& view, const v1::Campaign& campaign) {
        const auto& heads = view.state().index(campaign.name()).heads;
        for (auto at = heads.upper_bound(request.after());
             at != heads.end() && reply.heads_size() < kHeadsAPage; ++at) {
          if (!at->second.skipped()) *reply.add_heads() = at->second;
        }
        for (const char* kind : {kFetchTrouble, kPostTrouble}) {
          const std::string trouble =
              view.state().Trouble(kind + campaign.name());
          if (!trouble.empty()) reply.add_troubles(trouble);
        }
        return absl::OkStatus();
      });
}

}  // namespace temper::coordinator
