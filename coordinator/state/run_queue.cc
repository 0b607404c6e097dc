#include "coordinator/state/run_queue.h"

#include "common/api/names.h"
#include "coordinator/state/meter.h"

namespace temper::coordinator {
namespace {

Tier TierOf(const v1::Run& run, const v1::Pr& pr) {
  if (pr.post_hoc() || run.late()) return Tier::kPostHoc;
  switch (run.origin()) {
    case v1::ORIGIN_UNSPECIFIED:
      return run.pr() == 0                     ? Tier::kBase
             : run.split() == v1::SPLIT_PUBLIC ? Tier::kRequested
                                               : Tier::kHeldOut;
    case v1::ORIGIN_FINAL:
      return Tier::kFinal;
    case v1::ORIGIN_SHARE:
      return Tier::kReserved;
    case v1::ORIGIN_IDLE:
      return Tier::kIdle;
    default:
      return Tier::kRequested;
  }
}

}  // namespace

Lane Lane::Of(const v1::Run& run, const v1::Pr& pr) {
  const std::string* payer = PayerOf(run, pr);
  return {TierOf(run, pr), api::IsAuthors(run) ? pr.priority() : 0,
          run.campaign(), payer == nullptr ? "" : *payer, run.split()};
}

}  // namespace temper::coordinator
