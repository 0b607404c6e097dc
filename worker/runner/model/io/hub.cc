#include "worker/runner/model/io/hub.h"

#include <fcntl.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/base/digest.h"
#include "common/base/home.h"
#include "common/base/status.h"
#include "common/net/http_client.h"
#include "worker/runner/model/config.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/model/io/safetensors.h"

namespace temper::model {
namespace {

constexpr size_t kSha256Digits = 64;

// Values from the server become file names.
bool IsHex(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isxdigit);
}

struct RemoteFile {
  std::string revision;
  std::string etag;  // The SHA-256 of a large file, or a git object's name.
};

// One model in the cache: blobs/ETAG has the bytes, snapshots/REVISION/FILE
// links to them, and .no_exist/REVISION/FILE records an absence.
class Repository {
 public:
  Repository(const HubOptions& hub, const std::string& name,
             const ProgressFn& progress)
      : hub_(hub),
        name_(name),
        root_(hub.cache /
              ("models--" + absl::StrReplaceAll(name, {{"/", "--"}}))),
        progress_(progress) {}

  absl::Status Select(const std::string& revision) {
    revision_ = revision.empty() ? "main" : revision;
    if (IsHex(revision_)) return absl::OkStatus();
    const Path ref = root_ / "refs" / "main";
    const auto remote = Ask("config.json");
    if (absl::IsNotFound(remote.status())) return NoAccess(404);
    if (absl::IsUnavailable(remote.status()) && Exists(ref)) {
      ASSIGN_OR_RETURN(revision_, ReadFile(ref));
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(remote.status());
    revision_ = remote->revision;
    RETURN_IF_ERROR(MakeFolder(ref.parent_path()));
    return WriteFile(ref, revision_);
  }

  // NOT_FOUND if the model has no such file.
  absl::StatusOr<RemoteFile> Ask(std::string_view file) const {
    if (hub_.offline) {
      return absl::UnavailableError(absl::StrCat(
          "HF_HUB_OFFLINE is set, and ", name_, "/", file, " is not cached"));
    }
    ASSIGN_OR_RETURN(net::HttpResponse head,
                     net::SendHttp({"HEAD", Url(file), hub_.token}));
    // A renamed model, or a small file, redirects within the hub.
    for (int hops = 0; hops < 5 && head.Header("x-linked-etag").empty() &&
                       head.Header("location").starts_with('/');
         ++hops) {
      ASSIGN_OR_RETURN(
          head, net::SendHttp(
                    {"HEAD", Origin() + head.Header("location"), hub_.token}));
    }
    if (head.status == 404) return absl::NotFoundError(file);
    if (head.status == 401 || head.status == 403) return NoAccess(head.status);
    const std::string linked = head.Header("x-linked-etag");
    RemoteFile remote{
        head.Header("x-repo-commit"),
        absl::StrReplaceAll(linked.empty() ? head.Header("etag") : linked,
                            {{"W/", ""}, {"\"", ""}})};
    if (head.status >= 400 || !IsHex(remote.revision) || !IsHex(remote.etag)) {
      return absl::UnavailableError(absl::StrCat(
          Url(file), " gave HTTP ", head.status, " without a commit and ETag"));
    }
    return remote;
  }

  // Whether the model has `file`, which is then in the snapshot.
  absl::StatusOr<bool> Fetch(std::string_view file) const {
    const Path link = folder() / file;
    const Path absent = root_ / ".no_exist" / revision_ / file;
    if (Exists(link) || Exists(absent)) return Exists(link);
    const auto remote = Ask(file);
    if (absl::IsNotFound(remote.status())) {
      RETURN_IF_ERROR(MakeFolder(absent.parent_path()));
      RETURN_IF_ERROR(WriteFile(absent, "", {.sync = false}));
      return false;
    }
    RETURN_IF_ERROR(remote.status());
    RETURN_IF_ERROR(FetchBlob(file, remote->etag));
    RETURN_IF_ERROR(MakeFolder(folder()));
    std::error_code error;
    std::filesystem::create_symlink("../../blobs/" + remote->etag, link, error);
    if (Exists(link)) return true;
    return absl::ErrnoToStatus(error.value(), "cannot link " + link.string());
  }

  Path folder() const { return root_ / "snapshots" / revision_; }
  const std::string& revision() const { return revision_; }

 private:
  absl::Status FetchBlob(std::string_view file, const std::string& etag) const {
    const Path locks = hub_.cache / ".locks" / root_.filename();
    const Path blob = root_ / "blobs" / etag;
    RETURN_IF_ERROR(MakeFolder(locks));
    RETURN_IF_ERROR(MakeFolder(blob.parent_path()));
    ASSIGN_OR_RETURN(File lock,
                     File::Open(locks / (etag + ".lock"), O_RDWR | O_CREAT));
    RETURN_IF_ERROR(lock.Lock(/*wait=*/true));
    if (Exists(blob)) return absl::OkStatus();
    const Path partial = blob.string() + ".incomplete";
    RETURN_IF_ERROR(net::Download(Url(file), hub_.token, partial, progress_));
    if (etag.size() == kSha256Digits &&
        Sha256OfFile(partial).value_or("") != etag) {
      RemoveAll(partial);
      return absl::DataLossError(
          absl::StrCat(Url(file), " arrived damaged; try again"));
    }
    return Rename(partial, blob);
  }

  absl::Status NoAccess(int status) const {
    return BadInput(hub_.endpoint, " has no model ", name_,
                    " that you can access (HTTP ", status,
                    "); check the name, and set HF_TOKEN if it is "
                    "gated or private");
  }

  std::string Origin() const {
    return hub_.endpoint.substr(
        0, hub_.endpoint.find('/', hub_.endpoint.find("//") + 2));
  }

  std::string Url(std::string_view file) const {
    return absl::StrCat(hub_.endpoint, "/", name_, "/resolve/", revision_, "/",
                        file);
  }

  const HubOptions& hub_;
  std::string name_;
  Path root_;
  const ProgressFn& progress_;
  std::string revision_;
};

// Fetches `shard`, unless it is not wanted and the hub gives its digest.
absl::Status FetchShard(const Repository& repository, const std::string& shard,
                        bool wanted,
                        std::map<std::string, std::string>& digests) {
  if (!wanted && !Exists(repository.folder() / shard)) {
    const auto remote = repository.Ask(shard);
    if (remote.ok() && remote->etag.size() == kSha256Digits) {
      digests[shard] = remote->etag;
      return absl::OkStatus();
    }
  }
  return repository.Fetch(shard).status();
}

}  // namespace

HubOptions HubOptions::FromEnvironment() {
  const auto env_or = [](const char* name, const std::string& otherwise) {
    return Env(name).empty() ? otherwise : Env(name);
  };
  const Path home = env_or("HF_HOME", UserCacheFolder() / "huggingface");
  const std::string offline = absl::AsciiStrToLower(Env("HF_HUB_OFFLINE"));
  return {.endpoint = std::string(absl::StripSuffix(
              env_or("HF_ENDPOINT", "https://huggingface.co"), "/")),
          .token = std::string(absl::StripAsciiWhitespace(
              env_or("HF_TOKEN", ReadFile(home / "token").value_or("")))),
          .cache = env_or("HF_HUB_CACHE", home / "hub"),
          .offline = offline == "1" || offline == "true" || offline == "yes" ||
                     offline == "on"};
}

absl::StatusOr<Snapshot> FetchFromHub(const HubOptions& hub,
                                      const std::string& name,
                                      const std::string& revision,
                                      ModelFiles need,
                                      const ProgressFn& progress) {
  Repository repository(hub, name, progress);
  RETURN_IF_ERROR(repository.Select(revision));
  const Path folder = repository.folder();
  // An unsupported model is refused before its weights are fetched.
  RETURN_IF_ERROR(repository.Fetch("config.json").status());
  RETURN_IF_ERROR(Annotate(ReadDecoderConfig(folder).status(), name));
  if (need == ModelFiles::kConfig) {
    return Snapshot{folder, repository.revision()};
  }
  // Another program's copy may not record which optional files are absent.
  const bool cached = IndexWeights(folder).ok();
  std::vector<std::string_view> files(std::begin(kCompanionFiles),
                                      std::end(kCompanionFiles));
  if (!cached) files.push_back(kShardIndexFile);
  for (const std::string_view file : files) {
    const absl::Status fetched = repository.Fetch(file).status();
    if (cached && absl::IsUnavailable(fetched)) break;
    RETURN_IF_ERROR(fetched);
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> shards, ListShards(folder));
  std::map<std::string, std::string> digests;
  for (const std::string& shard : shards) {
    RETURN_IF_ERROR(
        FetchShard(repository, shard, need == ModelFiles::kWeights, digests));
  }
  ASSIGN_OR_RETURN(std::string hash, ContentHash(folder, digests));
  return Snapshot{folder, repository.revision(), std::move(hash)};
}

}  // namespace temper::model
