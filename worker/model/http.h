// The two HTTP requests that a model hub needs, on libcurl.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "common/files.h"
#include "common/progress.h"

namespace temper {

struct HttpHead {
  // The value of the header `name`, given in lower case, or "".
  std::string Header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }

  int status = 0;
  std::map<std::string, std::string> headers;
};

// Does not follow redirects. UNAVAILABLE if no reply came.
absl::StatusOr<HttpHead> Head(const std::string& url, const std::string& token);

// Fetches what `file` lacks of `url`, going on where a broken connection left
// off. `token` is not passed on to another host. UNAVAILABLE after several
// tries in a row that bring nothing; what arrived is kept.
absl::Status Download(const std::string& url, const std::string& token,
                      const Path& file, const ProgressFn& progress);

}  // namespace temper
