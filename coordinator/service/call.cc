#include "coordinator/service/call.h"

#include "common/base/digest.h"
#include "common/base/status.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"

namespace temper::coordinator {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;

std::string DigestOf(const google::protobuf::Message& request) {
  std::string bytes(request.GetTypeName());
  {
    google::protobuf::io::StringOutputStream sink(&bytes);
    google::protobuf::io::CodedOutputStream stream(&sink);
    stream.SetSerializationDeterministic(true);
    if (!request.SerializeToCodedStream(&stream)) return "";
  }
  return Sha256Hex(bytes);
}

}  // namespace

absl::Status Call::Look(
    const std::function<absl::Status(const View&)>& look) const {
  return service.ledger.Read([&](const State& state) {
    return look(View(state, caller.role, service.ledger.clock().Now()));
  });
}

absl::Status Call::LookAtCampaign(
    const std::string& name,
    const std::function<absl::Status(const View&, const v1::Campaign&)>& look)
    const {
  return Look([&](const View& view) {
    ASSIGN_OR_RETURN(const auto* campaign, view.state().FindCampaign(name));
    return look(view, *campaign);
  });
}

absl::Status Call::ShowPr(int number, v1::Pr& shown) const {
  return Look([&](const View& view) {
    ASSIGN_OR_RETURN(const v1::Pr* pr, view.state().FindPr(number));
    shown = view.Of(*pr);
    return absl::OkStatus();
  });
}

absl::Status Call::ShowCampaign(const std::string& name,
                                v1::Campaign& shown) const {
  return LookAtCampaign(name,
                        [&](const View& view, const v1::Campaign& campaign) {
                          shown = view.Of(campaign);
                          return absl::OkStatus();
                        });
}

absl::StatusOr<const v1::Pr*> Call::OwnPr(const State& state,
                                          int number) const {
  ASSIGN_OR_RETURN(const v1::Pr* pr, state.FindPr(number));
  if (caller.is_admin() || pr->author() == caller.name) return pr;
  return absl::PermissionDeniedError(
      absl::StrCat("PR ", number, " is ", pr->author(),
                   "'s; only its author or an admin may change it"));
}

absl::StatusOr<const v1::Campaign*> Call::CampaignOfOwn(
    const State& state, int number, const std::string& campaign) const {
  if (number == 0) {
    if (caller.is_admin()) return state.FindCampaign(campaign);
    return absl::PermissionDeniedError(
        "only an admin may change the base model's runs");
  }
  ASSIGN_OR_RETURN(const v1::Pr* pr, OwnPr(state, number));
  return state.FindCampaign(pr->campaign());
}

absl::StatusOr<v1::Receipt> Call::ChangeOnce(
    const google::protobuf::Message& request, const std::string& id,
    const Decide& decide) const {
  if (id.size() > kMaxRequestIdBytes) {
    return BadInput("a request id has at most ", kMaxRequestIdBytes, " bytes");
  }
  const std::string key = absl::StrCat(caller.name, "/", id);
  v1::Receipt receipt;
  if (!id.empty()) receipt.set_digest(DigestOf(request));
  RETURN_IF_ERROR(service.ledger.Update([&](Decision& decision) {
    decision.by_admin = caller.is_admin();
    if (id.empty()) return decide(decision, receipt);
    ASSIGN_OR_RETURN(const auto earlier,
                     service.ledger.store().ReceiptFor(key));
    if (earlier && earlier->digest() != receipt.digest()) {
      return BadInput("this request id was used for another request");
    }
    if (earlier) {
      receipt = *earlier;
    } else {
      RETURN_IF_ERROR(decide(decision, receipt));
      decision.change.receipts[key] = receipt;
    }
    return absl::OkStatus();
  }));
  return receipt;
}

}  // namespace temper::coordinator
