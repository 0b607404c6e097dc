#include "coordinator/schedule/deletion.h"

#include "common/run/data_files.h"
#include "common/spec/attachments.h"

namespace temper::coordinator {

std::set<std::string> AttachmentsOf(const State& state,
                                    const v1::Campaign& campaign) {
  std::set<std::string> digests;
  for (const run::CampaignData& data : run::DataOf(campaign)) {
    digests.insert(data.file.pieces().begin(), data.file.pieces().end());
  }
  for (const int number : state.index(campaign.name()).prs) {
    for (const auto& [name, digest] :
         spec::FilesOf(state.prs().at(number).recipe())) {
      digests.insert(digest);
    }
  }
  return digests;
}

void DeleteCampaign(const v1::Campaign& campaign, const std::string& deleter,
                    Decision& decision) {
  const State& state = decision.state;
  const std::string& name = campaign.name();
  const CampaignIndex& index = state.index(name);
  Deletion deletion{name, index.prs, index.base_runs};
  for (const int pr : index.prs) {
    for (const v1::Run* run : state.RunsOf(name, pr)) {
      deletion.runs.push_back(run->id());
    }
  }
  for (const auto& [number, hypothesis] : state.hypotheses()) {
    if (hypothesis.campaign() == name) deletion.hypotheses.push_back(number);
  }
  for (const v1::Note& note : index.notes) {
    deletion.notes.push_back(note.number());
  }
  std::set<std::string> own = AttachmentsOf(state, campaign);
  for (const auto& [other_name, other] : state.campaigns()) {
    if (other_name == name) continue;
    for (const std::string& used : AttachmentsOf(state, other)) own.erase(used);
  }
  deletion.attachments.assign(own.begin(), own.end());
  decision.change.deletion = std::move(deletion);
  decision.change.counters = state.counters();
  decision.Record(v1::EVENT_KIND_CAMPAIGN_DELETED, name, 0)
      .set_text("by " + deleter);
}

}  // namespace temper::coordinator
