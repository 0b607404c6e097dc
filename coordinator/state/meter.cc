#include "coordinator/state/meter.h"

#include <algorithm>

#include "common/api/names.h"

namespace temper::coordinator {

const std::string* PayerOf(const v1::Run& run, const v1::Pr& pr) {
  if (!run.payer().empty()) return &run.payer();
  return run.pr() != 0 && api::IsAuthors(run) ? &pr.author() : nullptr;
}

void Pace::Add(double rows, double seconds, int devices) {
  ++runs_;
  devices_ += devices;
  rows_ += rows;
  squared_rows_ += rows * rows;
  seconds_ += seconds;
  products_ += rows * seconds;
}

std::optional<double> Pace::Seconds(const Load& load) const {
  if (runs_ == 0) return std::nullopt;
  // Least squares, with a non-negative slope and intercept.
  const double spread = squared_rows_ - rows_ * rows_ / runs_;
  const double each_row =
      spread <= 1e-9 * squared_rows_
          ? 0
          : std::clamp((products_ - rows_ * seconds_ / runs_) / spread, 0.0,
                       seconds_ / rows_);
  return (seconds_ - each_row * rows_) / runs_ * load.runs +
         each_row * load.rows;
}

void Meter::Count(const v1::Run& run, const v1::Pr& pr, int sign) {
  const bool active = api::IsActive(run);
  const bool brings_more = run.pr() != 0 && run.split() == v1::SPLIT_PUBLIC;
  const int runs = !active       ? 0
                   : brings_more ? 1 + std::max(1, pr.heldout_runs())
                                 : 1;
  const Load load = Load::Of(pr.recipe(), sign * runs);
  const double used = sign * run.device_seconds();
  // Idle and post-hoc runs yield to all others, so they are not backlog.
  if (run.origin() != v1::ORIGIN_IDLE && !pr.post_hoc()) backlog += load;
  seconds += used;

  if (run.pr() == 0) return;
  if (const std::string* payer = PayerOf(run, pr)) {
    accounts[*payer].seconds += used;
    accounts[*payer].backlog += load;
  }
  if (pr.post_hoc()) return;
  Spending& board = spending[pr.group()];
  if (run.origin() == v1::ORIGIN_UNSPECIFIED && run.has_outcome()) {
    board.first_runs += sign;
    board.first_seconds += used;
  } else if (run.origin() == v1::ORIGIN_SHARE) {
    (active ? board.share_active : board.share_runs) += sign;
    board.share_seconds += used;
  } else if (run.origin() == v1::ORIGIN_IDLE && active) {
    board.idle_active += sign;
  }
}

}  // namespace temper::coordinator
