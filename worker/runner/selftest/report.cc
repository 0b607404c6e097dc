#include "worker/runner/selftest/report.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/base/text.h"

namespace temper::selftest {
namespace {

constexpr char kColumns[] = "%-34s %-8s %8s %9s %8s  %s\n";

Json RowOf(std::string_view check, const Finding& finding) {
  Json row = {{"name", absl::StrCat(check, finding.variant.empty() ? "" : " ",
                                    finding.variant)},
              {"status", finding.skipped ? "skipped" : "passed"},
              {"note", finding.note}};
  if (const auto& m = finding.measured) {
    // NaN is within no tolerance.
    const bool passed = m->error <= m->tolerance && m->control > m->tolerance;
    if (!passed) {
      row["status"] = "failed";
    }
    row.update({{"error", m->error},
                {"tolerance", m->tolerance},
                {"control_error", m->control},
                {"control", m->control_name}});
  }
  if (finding.figures.is_object()) row.update(finding.figures);
  return row;
}

}  // namespace

Json RowsOf(std::string_view check, const Findings& findings) {
  Json rows = Json::array();
  if (!findings.ok()) {
    rows.push_back({{"name", check},
                    {"status", "failed"},
                    {"note", findings.status().message()}});
    return rows;
  }
  for (const Finding& finding : *findings) {
    rows.push_back(RowOf(check, finding));
  }
  return rows;
}

std::string TableHeading() {
  return absl::StrFormat(kColumns, "check", "result", "error", "tolerance",
                         "control", "what the control gets wrong; notes");
}

std::string TableLine(const Json& row) {
  const auto number = [&](const char* key) -> std::string {
    if (!row.contains(key)) return "";
    return row[key].is_number()
               ? absl::StrFormat("%.1e", row[key].get<double>())
               : "nan";
  };
  const std::string status = row["status"];
  const std::string control = row.value("control", "");
  const std::string note = Printable(row.value("note", ""));
  return absl::StrFormat(
      kColumns, row.value("name", ""), status == "failed" ? "FAILED" : status,
      number("error"), number("tolerance"), number("control_error"),
      absl::StrCat(control, control.empty() || note.empty() ? "" : "; ", note));
}

}  // namespace temper::selftest
