#include "client/render/comparison_text.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace temper::client {
namespace {

std::string Signed(double value) {
  return value != 0 && std::abs(value) < 0.001
             ? absl::StrFormat("%+.2g", value)
             : absl::StrFormat("%+.3f", value);
}

}  // namespace

std::string ComparisonText(const v1::Comparison& c, const std::string& a,
                           const std::string& b) {
  const std::string& verdict = c.verdict();
  std::string text =
      verdict == "cannot tell"
          ? absl::StrCat("Cannot tell ", b, " from ", a,
                         c.detectable() == 0
                             ? ". The differences are all alike, which gives "
                               "no measure of the noise."
                             : absl::StrFormat(". These data could have shown "
                                               "a difference of about %.2g.",
                                               c.detectable()))
      : verdict == "equivalent"
          ? absl::StrFormat("%s and %s are equivalent, to within %g.", b, a,
                            c.margin())
          : absl::StrCat(b, " is ", verdict, " than ", a, ".");
  absl::StrAppendFormat(
      &text,
      "\n\n%s minus %s: %s (95%% interval %s to %s), over %d paired %s.\n", b,
      a, Signed(c.difference()), Signed(c.interval().low()),
      Signed(c.interval().high()), c.pairs(), c.unit());
  if (c.has_mcnemar_p()) {
    absl::StrAppendFormat(&text, "Exact McNemar p: %.3g.\n", c.mcnemar_p());
  }
  if (!c.campaigns_differ().empty()) {
    absl::StrAppend(&text, "Their campaigns differ in ",
                    absl::StrJoin(c.campaigns_differ(), ", "),
                    ", which is part of this difference.\n");
  }
  return text +
         (c.unit() == "items"
              ? "The interval covers only the choice of questions, not the "
                "training noise: a second training run could differ by more.\n"
              : "The interval covers the training noise too, and the choice of "
                "topology and questions.\n");
}

}  // namespace temper::client
