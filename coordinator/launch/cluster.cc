#include "coordinator/launch/cluster.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/json_file.h"
#include "common/base/status.h"
#include "common/base/tool.h"
#include "common/formats/document.h"
#include "common/net/http_client.h"

namespace temper::coordinator {
namespace {

constexpr const char* kServiceAccount =
    "/var/run/secrets/kubernetes.io/serviceaccount";

std::string TextAt(const formats::Node& node, std::string_view path) {
  const formats::Node* found = node.FindPath(path);
  return found == nullptr ? "" : found->text;
}

std::vector<Path> UsualKubeconfigs() {
  const std::string list = Env("KUBECONFIG");
  if (list.empty()) return {ResolvePath({}, "~/.kube/config")};
  const std::vector<std::string> names =
      absl::StrSplit(list, ':', absl::SkipEmpty());
  return {names.begin(), names.end()};
}

// Kubeconfig files, merged as kubectl merges them: the first file to set the
// current context wins, and so does the first to name an entry, whole.
class Kubeconfig {
 public:
  struct Entry {
    const formats::Node* node;
    Path folder;  // Of its file, where its relative paths start.
  };

  // Passes over missing files, as long as one exists.
  static absl::StatusOr<Kubeconfig> Read(const std::vector<Path>& paths) {
    Kubeconfig config;
    absl::Status missing;
    for (const Path& path : paths) {
      const auto text = ReadFile(path, formats::kMaxDocumentBytes);
      if (absl::IsNotFound(text.status())) {
        missing.Update(text.status());
        continue;
      }
      RETURN_IF_ERROR(text.status());
      ASSIGN_OR_RETURN(formats::Node root,
                       formats::ParseDocument(path.string(), *text));
      config.files_.emplace_back(path, std::move(root));
    }
    if (!config.files_.empty()) return config;
    return missing.ok() ? BadInput("KUBECONFIG names no file") : missing;
  }

  std::string CurrentContext() const {
    for (const auto& [path, root] : files_) {
      std::string name = TextAt(root, "current-context");
      if (!name.empty()) return name;
    }
    return "";
  }

  // The cluster, user or context called `name`. It points into this object.
  absl::StatusOr<Entry> Find(const std::string& kind,
                             const std::string& name) const {
    std::vector<std::string> searched;
    for (const auto& [path, root] : files_) {
      searched.push_back(path.string());
      const formats::Node* list = root.Find(kind + "s");
      if (list == nullptr) continue;
      for (const formats::Node& entry : list->children) {
        if (TextAt(entry, "name") == name && entry.Find(kind) != nullptr) {
          return Entry{entry.Find(kind), path.parent_path()};
        }
      }
    }
    return BadInput(absl::StrJoin(searched, ", "), ": there is no ", kind, " '",
                    name, "'");
  }

 private:
  std::vector<std::pair<Path, formats::Node>> files_;
};

// From KEY-data, or else from the file that KEY names.
absl::StatusOr<std::string> PemAt(const formats::Node& node,
                                  const std::string& key, const Path& folder) {
  std::string pem;
  if (!absl::Base64Unescape(TextAt(node, key + "-data"), &pem)) {
    return node.Error(key, "-data is not base64");
  }
  if (!pem.empty() || TextAt(node, key).empty()) return pem;
  return ReadFile(folder / TextAt(node, key));
}

std::string StringAt(const Json& json, std::string_view key) {
  return Member(json, key).is_string() ? Member(json, key).get<std::string>()
                                       : "";
}

}  // namespace

absl::StatusOr<Cluster> Cluster::InPod() {
  const Path folder = kServiceAccount;
  const std::string host = Env("KUBERNETES_SERVICE_HOST");
  Cluster cluster;
  cluster.server_ = absl::StrCat(
      "https://", absl::StrContains(host, ':') ? "[" + host + "]" : host, ":",
      Env("KUBERNETES_SERVICE_PORT"));
  cluster.token_file_ = folder / "token";
  ASSIGN_OR_RETURN(cluster.tls_.authority, ReadFile(folder / "ca.crt"));
  ASSIGN_OR_RETURN(const std::string name, ReadFile(folder / "namespace"));
  cluster.namespace_ = LastLine(name);
  return cluster;
}

absl::StatusOr<Cluster> Cluster::Find(const Path& kubeconfig,
                                      const std::string& context) {
  if (kubeconfig.empty() && !Env("KUBERNETES_SERVICE_HOST").empty()) {
    return InPod();
  }
  ASSIGN_OR_RETURN(
      const Kubeconfig config,
      Kubeconfig::Read(kubeconfig.empty() ? UsualKubeconfigs()
                                          : std::vector<Path>{kubeconfig}));
  ASSIGN_OR_RETURN(
      const Kubeconfig::Entry chosen,
      config.Find("context",
                  context.empty() ? config.CurrentContext() : context));
  ASSIGN_OR_RETURN(const Kubeconfig::Entry site,
                   config.Find("cluster", TextAt(*chosen.node, "cluster")));
  ASSIGN_OR_RETURN(const Kubeconfig::Entry user,
                   config.Find("user", TextAt(*chosen.node, "user")));
  for (const char* key :
       {"insecure-skip-tls-verify", "proxy-url", "tls-server-name"}) {
    if (!TextAt(*site.node, key).empty() &&
        TextAt(*site.node, key) != "false") {
      return site.node->Error(key, " is not supported");
    }
  }
  Cluster cluster;
  cluster.server_ = absl::StripSuffix(TextAt(*site.node, "server"), "/");
  if (!TextAt(*chosen.node, "namespace").empty()) {
    cluster.namespace_ = TextAt(*chosen.node, "namespace");
  }
  ASSIGN_OR_RETURN(cluster.tls_.authority,
                   PemAt(*site.node, "certificate-authority", site.folder));
  RETURN_IF_ERROR(cluster.ReadUser(*user.node, user.folder));
  return cluster;
}

absl::Status Cluster::ReadUser(const formats::Node& user, const Path& folder) {
  token_ = TextAt(user, "token");
  if (!TextAt(user, "tokenFile").empty()) {
    token_file_ = folder / TextAt(user, "tokenFile");
  }
  ASSIGN_OR_RETURN(tls_.certificate, PemAt(user, "client-certificate", folder));
  ASSIGN_OR_RETURN(tls_.key, PemAt(user, "client-key", folder));
  if (user.Find("auth-provider") != nullptr) {
    return user.Error(
        "auth-provider is not supported; use an exec plugin or a token");
  }
  const formats::Node* exec = user.Find("exec");
  if (exec == nullptr) return absl::OkStatus();
  const std::string program = TextAt(*exec, "command");
  plugin_.command = {
      absl::StrContains(program, '/') ? (folder / program).string() : program};
  const formats::Node none;
  for (const formats::Node& word :
       (exec->Find("args") ? *exec->Find("args") : none).children) {
    plugin_.command.push_back(word.text);
  }
  for (const formats::Node& entry :
       (exec->Find("env") ? *exec->Find("env") : none).children) {
    plugin_.environment[TextAt(entry, "name")] = TextAt(entry, "value");
  }
  plugin_.environment["KUBERNETES_EXEC_INFO"] =
      DumpJson({{"apiVersion", TextAt(*exec, "apiVersion")},
                {"kind", "ExecCredential"},
                {"spec", {{"interactive", false}}}});
  return absl::OkStatus();
}

absl::Status Cluster::Refresh() {
  if (!token_file_.empty()) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(token_file_));
    token_ = absl::StripAsciiWhitespace(text);
  }
  if (plugin_.command.empty() || absl::Now() < expires_) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::string text, RunTool(plugin_));
  // Not with ParseJsonObject, whose error would quote a credential.
  const Json status = Member(Json::parse(text, nullptr, false), "status");
  token_ = StringAt(status, "token");
  tls_.certificate = StringAt(status, "clientCertificateData");
  tls_.key = StringAt(status, "clientKeyData");
  if (!absl::ParseTime(absl::RFC3339_full,
                       StringAt(status, "expirationTimestamp"), &expires_,
                       nullptr)) {
    expires_ = absl::InfiniteFuture();
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> Cluster::Call(const std::string& method,
                                   const std::string& path, const Json& body) {
  RETURN_IF_ERROR(Refresh());
  ASSIGN_OR_RETURN(const net::HttpResponse response,
                   net::SendHttp({method,
                                  server_ + path,
                                  token_,
                                  {"Accept: application/json",
                                   "Content-Type: application/json"},
                                  body.is_null() ? "" : DumpJson(body),
                                  tls_}));
  Json reply = Json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  if (response.ok() && reply.is_object()) return reply;
  if (response.status == 401) expires_ = absl::InfinitePast();
  const std::string said = LastLine(StringAt(reply, "message"));
  return absl::Status(
      response.status == 404 ? absl::StatusCode::kNotFound
                             : absl::StatusCode::kUnavailable,
      said.empty() ? absl::StrCat("the API server answered ", response.status)
                   : said);
}

}  // namespace temper::coordinator
