// What the coordinator's HTTP port answers: the page, its data, and metrics.
// It changes nothing, and shows everyone a viewer's view.
#pragma once

#include <string>
#include <vector>

#include "common/net/http_server.h"
#include "common/net/metrics.h"
#include "coordinator/service/access_control.h"
#include "coordinator/service/call.h"
#include "coordinator/web/answer_cache.h"

namespace temper::coordinator {

// Thread-safe.
class Site {
 public:
  // Without `needs_token`, data goes only to requests addressed to loopback.
  Site(const ServiceContext& service, AccessControl& access,
       const net::Metrics& totals, bool needs_token)
      : service_(service),
        access_(access),
        totals_(totals),
        needs_token_(needs_token) {}

  net::HttpReply Answer(const net::HttpRequest& request) const;

  // Every path but those of the page's own files.
  static std::vector<std::string> Paths();

 private:
  absl::Status Admit(const net::HttpRequest& request) const;

  const ServiceContext& service_;
  AccessControl& access_;
  const net::Metrics& totals_;
  bool needs_token_;
  mutable AnswerCache slow_answers_;
};

}  // namespace temper::coordinator
