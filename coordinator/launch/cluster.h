// A Kubernetes API server, and the credentials for it.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/base/files.h"
#include "common/base/json_file.h"
#include "common/base/tool.h"
#include "common/formats/document.h"
#include "common/net/http_client.h"

namespace temper::coordinator {

// Not thread-safe.
class Cluster {
 public:
  // With an empty `kubeconfig`: a pod's own service account, or else
  // KUBECONFIG's files, merged as by kubectl, or else ~/.kube/config. An empty
  // `context` is the current one.
  static absl::StatusOr<Cluster> Find(const Path& kubeconfig,
                                      const std::string& context);

  // NOT_FOUND for 404. Other errors carry the server's message.
  absl::StatusOr<Json> Call(const std::string& method, const std::string& path,
                            const Json& body = nullptr);

  // The pod's or the context's, or "default".
  const std::string& home_namespace() const { return namespace_; }

 private:
  Cluster() = default;
  static absl::StatusOr<Cluster> InPod();
  absl::Status ReadUser(const formats::Node& user, const Path& folder);
  absl::Status Refresh();

  std::string server_;
  std::string namespace_ = "default";
  net::TlsIdentity tls_;
  std::string token_;
  Path token_file_;  // Read for each call, since the kubelet rotates it.
  ToolCall plugin_;  // An exec credential plugin, if it has a command.
  absl::Time expires_;
};

}  // namespace temper::coordinator
