#include "coordinator/web/api.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "common/api/names.h"
#include "common/api/records_json.h"
#include "common/api/research_json.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace temper::coordinator {
namespace {

constexpr int kMostAncestors = 20;
constexpr int kPrsAPage = 100;
constexpr int64_t kLogTailBytes = 128 << 10;

// 0 if it is missing.
absl::StatusOr<int> Number(const net::HttpRequest& request,
                           const std::string& name) {
  const std::string text = request.Parameter(name);
  int number = 0;
  if (text.empty() || absl::SimpleAtoi(text, &number)) return number;
  return BadInput(name, " must be a whole number");
}

template <typename Response, typename Request>
absl::StatusOr<Response> Ask(const Call& call, const Request& request) {
  Response response;
  RETURN_IF_ERROR(Serve(call, request, response));
  return response;
}

absl::StatusOr<v1::GetPrResponse> GetPr(const Call& call, int number,
                                        bool with_detail) {
  v1::GetPrRequest request;
  request.set_pr(number);
  request.set_with_detail(with_detail);
  return Ask<v1::GetPrResponse>(call, request);
}

Json Brief(const v1::Pr& pr) {
  return {{"pr", pr.number()},
          {"title", pr.recipe().title()},
          {"state", api::Name(pr.state())}};
}

// Cheap enough to poll twice a second. A new cursor means that data changed.
absl::StatusOr<Json> Status(const Call& call,
                            const net::HttpRequest& /*request*/) {
  const int64_t cursor = call.service.ledger.cursor();
  ASSIGN_OR_RETURN(const auto list, Ask<v1::ListCampaignsResponse>(
                                        call, v1::ListCampaignsRequest()));
  return Json{{"cursor", cursor},
              {"campaigns", api::ToJsonList(list.campaigns())}};
}

absl::StatusOr<Json> Board(const Call& call, const net::HttpRequest& request) {
  v1::GetBoardRequest ask;
  ask.set_campaign(request.Parameter("campaign"));
  if (!request.Parameter("split").empty()) {
    ASSIGN_OR_RETURN(const v1::Split split,
                     api::ParseSplit(request.Parameter("split")));
    ask.set_split(split);
  }
  ASSIGN_OR_RETURN(const int offset, Number(request, "offset"));
  ASSIGN_OR_RETURN(const int limit, Number(request, "limit"));
  ask.set_offset(offset);
  ask.set_limit(limit);
  ASSIGN_OR_RETURN(const auto reply, Ask<v1::GetBoardResponse>(call, ask));
  return api::ToJson(reply.board());
}

// Newest first, from below the number `before`.
absl::StatusOr<Json> Prs(const Call& call, const net::HttpRequest& request) {
  ASSIGN_OR_RETURN(const int before, Number(request, "before"));
  std::vector<v1::Pr> prs;
  bool more = false;
  RETURN_IF_ERROR(call.LookAtCampaign(
      request.Parameter("campaign"),
      [&](const View& view, const v1::Campaign& campaign) {
        const std::vector<int>& numbers =
            view.state().index(campaign.name()).prs;
        auto at = before == 0 ? numbers.end()
                              : std::ranges::lower_bound(numbers, before);
        while (at != numbers.begin() && prs.size() < kPrsAPage) {
          prs.push_back(view.Of(view.state().prs().at(*--at)));
        }
        more = at != numbers.begin();
        return absl::OkStatus();
      }));
  return Json{{"prs", api::ToJsonList(prs)}, {"more", more}};
}

absl::StatusOr<Json> Pr(const Call& call, const net::HttpRequest& request) {
  ASSIGN_OR_RETURN(const int number, Number(request, "pr"));
  ASSIGN_OR_RETURN(const auto reply, GetPr(call, number, true));
  std::vector<v1::Pr> ancestors;
  for (int parent = reply.pr().parent();
       parent != 0 && ancestors.size() < kMostAncestors;) {
    ASSIGN_OR_RETURN(const auto older, GetPr(call, parent, false));
    parent = ancestors.emplace_back(older.pr()).parent();
  }
  Json json =
      api::ToJson(reply, ancestors.empty() ? nullptr : ancestors.data());
  json["ancestors"] = json["descendants"] = Json::array();
  for (const v1::Pr& pr : ancestors) json["ancestors"].push_back(Brief(pr));
  for (const int child : reply.children()) {
    ASSIGN_OR_RETURN(const auto younger, GetPr(call, child, false));
    json["descendants"].push_back(Brief(younger.pr()));
  }
  return json;
}

// The end of a PR's public log.
absl::StatusOr<Json> Log(const Call& call, const net::HttpRequest& request) {
  ASSIGN_OR_RETURN(const int number, Number(request, "pr"));
  ASSIGN_OR_RETURN(const auto reply, GetPr(call, number, false));
  const v1::Run& run = reply.pr().runs(0);
  v1::ReadLogRequest ask;
  ask.set_run(run.id());
  ask.set_offset(std::max<int64_t>(run.log_bytes() - kLogTailBytes, 0));
  ASSIGN_OR_RETURN(const auto page, Ask<v1::ReadLogResponse>(call, ask));
  return Json{{"log", PrintableLines(page.data())},
              {"skipped_bytes", ask.offset()}};
}

absl::StatusOr<Json> Fleet(const Call& call,
                           const net::HttpRequest& /*request*/) {
  ASSIGN_OR_RETURN(const auto queue,
                   Ask<v1::ListQueueResponse>(call, v1::ListQueueRequest()));
  ASSIGN_OR_RETURN(const auto list, Ask<v1::ListWorkersResponse>(
                                        call, v1::ListWorkersRequest()));
  return Json{{"workers", api::ToJsonList(list.workers())},
              {"runs", api::ToJsonList(queue.runs())},
              {"total", queue.total()}};
}

absl::StatusOr<Json> Ideas(const Call& call, const net::HttpRequest& request) {
  v1::ListIdeasRequest ask;
  ask.set_campaign(request.Parameter("campaign"));
  ASSIGN_OR_RETURN(const auto reply, Ask<v1::ListIdeasResponse>(call, ask));
  return api::IdeasJson(reply);
}

absl::StatusOr<Json> Tree(const Call& call, const net::HttpRequest& request) {
  v1::GetLineageRequest ask;
  ask.set_campaign(request.Parameter("campaign"));
  ASSIGN_OR_RETURN(const int offset, Number(request, "offset"));
  ask.set_offset(offset);
  ASSIGN_OR_RETURN(const auto reply, Ask<v1::GetLineageResponse>(call, ask));
  return api::LineageJson(reply);
}

constexpr ApiRoute kRoutes[] = {{"/api/status", Status}, {"/api/board", Board},
                                {"/api/prs", Prs},       {"/api/pr", Pr},
                                {"/api/log", Log},       {"/api/fleet", Fleet},
                                {"/api/ideas", Ideas},   {"/api/tree", Tree}};

}  // namespace

std::span<const ApiRoute> ApiRoutes() { return kRoutes; }

}  // namespace temper::coordinator
