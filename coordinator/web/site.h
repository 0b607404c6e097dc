// What the coordinator's HTTP port answers: the page, its data, and metrics.
// It changes nothing, and shows everyone a viewer's view.
#pragma once

#include <string>
#include <vector>

#include "common/http_server.h"
#include "common/metrics.h"
#include "coordinator/service/call.h"
#include "coordinator/service/gate.h"

namespace temper {

// Thread-safe.
class Site {
 public:
  // Without `needs_token`, data goes only to requests addressed to loopback.
  Site(const Office& office, Gate& gate, const Metrics& totals,
       bool needs_token)
      : office_(office),
        gate_(gate),
        totals_(totals),
        needs_token_(needs_token) {}

  HttpReply Answer(const HttpRequest& request) const;

  // Every path but those of the page's own files.
  static std::vector<std::string> Paths();

 private:
  absl::Status Admit(const HttpRequest& request) const;

  const Office& office_;
  Gate& gate_;
  const Metrics& totals_;
  bool needs_token_;
};

}  // namespace temper
