#include "worker/runner/hub/hub.h"

#include <openssl/sha.h>

#include <deque>
#include <mutex>
#include <thread>

#include "absl/strings/escaping.h"
#include "common/base/digest.h"
#include "httplib.h"
#include "tests/support/damage.h"
#include "tests/worker/runner/scoped_variable.h"
#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/model/io/safetensors.h"

namespace temper::hub {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kMainCommit = "cccccccccccccccccccccccccccccccccccccccc";
constexpr const char* kTagCommit = "dddddddddddddddddddddddddddddddddddddddd";

std::string GitNameOf(const std::string& bytes) {
  const std::string object =
      "blob " + std::to_string(bytes.size()) + '\0' + bytes;
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(object.data()), object.size(),
       reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

// Serves a tiny model on loopback as the hub does: weights by a redirect, with
// their digest in X-Linked-Etag.
class HubTest : public testing::Test {
 protected:
  // What the hub answers instead to one request for `file`.
  struct Mishap {
    std::string method;
    std::string file;
    int status;
    httplib::Headers headers;
  };

  HubTest() {
    hub_.retries.sleep = [this](absl::Duration time) { slept_ += time; };
    server_.Get(
        "/org/tiny/resolve/(.+)/([^/]+)",
        [this](const auto& request, auto& reply) { Resolve(request, reply); });
    server_.Get("/storage", [this](const auto& request, auto& reply) {
      Send(request, reply);
    });
    hub_.endpoint = absl::StrCat("http://127.0.0.1:",
                                 server_.bind_to_any_port("127.0.0.1"));
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
  }

  ~HubTest() override {
    server_.stop();
    thread_.join();
  }

  void Resolve(const httplib::Request& request, httplib::Response& reply) {
    const std::scoped_lock lock(mutex_);
    const std::string revision = request.matches[1];
    const std::string file = request.matches[2];
    targets_.push_back(request.target);
    if (!mishaps_.empty() && mishaps_[0].method == request.method &&
        mishaps_[0].file == file) {
      reply.status = mishaps_[0].status;
      reply.headers = mishaps_[0].headers;
      return mishaps_.pop_front();
    }
    const auto bytes = ReadFile(model_.path() / file);
    reply.set_header("X-Repo-Commit",
                     revision == "main" || revision == kMainCommit
                         ? kMainCommit
                         : kTagCommit);
    if (request.get_header_value("Authorization") != "Bearer key") {
      reply.status = 401;
    } else if (!bytes.ok()) {
      reply.status = 404;
      reply.set_header("X-Error-Code", "EntryNotFound");
    } else if (file == model::kWeightsFile) {
      reply.set_header("X-Linked-Etag", "\"" + Sha256Hex(*bytes) + "\"");
      reply.set_redirect("/storage");
    } else {
      reply.set_header("ETag", "W/\"" + GitNameOf(*bytes) + "\"");
      reply.set_content(*bytes, "application/octet-stream");
    }
  }

  // Breaks the connection at `cut_at_`, once.
  void Send(const httplib::Request& request, httplib::Response& reply) {
    const std::scoped_lock lock(mutex_);
    ranges_.push_back(request.get_header_value("Range"));
    reply.set_content_provider(
        weights_.size(), "application/octet-stream",
        [this, cut = std::exchange(cut_at_, 0)](size_t offset, size_t size,
                                                httplib::DataSink& sink) {
          sink.write(weights_.data() + offset, cut > 0 ? cut : size);
          return cut == 0;
        });
  }

  absl::StatusOr<model::Snapshot> Fetch(ModelFiles need = ModelFiles::kWeights,
                                        const std::string& revision = "") {
    return FetchFromHub(hub_, "org/tiny", revision, need, IgnoreProgress);
  }

  // As a worker does, for a campaign.
  absl::StatusOr<model::Snapshot> FetchPinned() {
    return FetchFromHub(hub_, "org/tiny", kMainCommit, ModelFiles::kWeights,
                        IgnoreProgress, hash_);
  }

  void ExpectSound(const absl::StatusOr<model::Snapshot>& snapshot) const {
    ASSERT_OK(snapshot);
    EXPECT_EQ(snapshot->content_hash, hash_);
    EXPECT_EQ(model::ContentHash(snapshot->folder).value_or(""), hash_);
  }

  TinyModel model_;
  TempFolder cache_;
  HubOptions hub_{.token = "key", .cache = cache_.path()};
  std::string weights_ = ReadFile(model_.path() / model::kWeightsFile).value();
  std::string hash_ = model::ContentHash(model_.path()).value();
  Path root_ = cache_.path() / "models--org--tiny";
  Path snapshot_ = root_ / "snapshots" / kMainCommit;
  absl::Duration slept_;
  std::mutex mutex_;
  std::deque<Mishap> mishaps_;
  std::vector<std::string> targets_;
  size_t cut_at_ = 0;
  std::vector<std::string> ranges_;
  httplib::Server server_;
  std::thread thread_;
};

TEST_F(HubTest, ABrokenDownloadResumesAndIsThenCachedEvenOffline) {
  cut_at_ = 5000;
  const auto snapshot = Fetch();
  ASSERT_OK(snapshot);
  EXPECT_EQ(snapshot->folder, cache_.path() / "models--org--tiny/snapshots" /
                                  std::string(40, 'c'));
  EXPECT_EQ(snapshot->content_hash, model::ContentHash(model_.path()).value());
  EXPECT_OK(Fetch());
  hub_.offline = true;
  EXPECT_EQ(Fetch().value().content_hash, snapshot->content_hash);
  EXPECT_THAT(ranges_, ElementsAre("", "bytes=5000-"));
}

TEST_F(HubTest, AModelIsPinnedWithoutItsWeights) {
  EXPECT_EQ(Fetch(ModelFiles::kIdentity).value().content_hash,
            model::ContentHash(model_.path()).value());
  EXPECT_THAT(ranges_, ElementsAre());
}

TEST_F(HubTest, DamagedWeightsAreNotKept) {
  weights_.back() ^= 1;
  EXPECT_TRUE(absl::IsDataLoss(Fetch().status()));
  weights_.back() ^= 1;
  EXPECT_OK(Fetch());
}

TEST_F(HubTest, RefusalsComeBeforeAnyWeights) {
  ASSERT_OK(
      WriteFile(model_.path() / "config.json", R"({"model_type": "mamba"})"));
  EXPECT_THAT(Fetch(), IsRefused("\"mamba\" is not supported"));
  EXPECT_THAT(
      FetchFromHub(hub_, "org/other", "", ModelFiles::kWeights, IgnoreProgress),
      IsRefused("check the name"));
  hub_.token.clear();
  EXPECT_THAT(Fetch(), IsRefused("HF_TOKEN"));
  EXPECT_THAT(ranges_, ElementsAre());
}

TEST_F(HubTest, OnlyA404OfTheFileMeansThatItIsAbsentAndOnlyThisTime) {
  const std::string file = "chat_template.jinja";
  for (const httplib::Headers& headers :
       std::vector<httplib::Headers>{{}, {{"X-Error-Code", "EntryNotFound"}}}) {
    RemoveAll(root_);
    mishaps_ = {{"HEAD", file, 404, headers}};
    EXPECT_NE(Fetch().value().content_hash, hash_);
    ExpectSound(Fetch());
  }
  RemoveAll(root_);
  mishaps_ = {{"HEAD", file, 404, {{"X-Error-Code", "RevisionNotFound"}}}};
  EXPECT_THAT(Fetch(), IsRefused("HTTP 404"));
}

TEST_F(HubTest, AnotherProgramsRecordOfAnAbsenceIsNotBelieved) {
  for (const char* file : {"chat_template.jinja", "model.safetensors"}) {
    cache_.Write(root_ / ".no_exist" / kMainCommit / file, "");
  }
  ExpectSound(FetchPinned());
}

TEST_F(HubTest, WaitsAsLongAsTheHubAsks) {
  const struct {
    int status;
    httplib::Headers headers;
    int seconds;
  } cases[] = {
      {429, {{"RateLimit", R"("resolvers";r=0;t=290)"}}, 291},
      {429, {{"RateLimit", R"("api";r=9;t=280, "resolvers";r=0;t=7)"}}, 8},
      {429, {{"RateLimit", R"("api";r=9;t=280)"}, {"Retry-After", "20"}}, 21},
      {503, {{"Retry-After", "120"}}, 121},
      {503,
       {{"Date", "Wed, 21 Oct 2015 07:28:00 GMT"},
        {"Retry-After", "Wed, 21 Oct 2015 07:29:00 GMT"}},
       61},
      {502, {}, 1}};
  for (const char* method : {"HEAD", "GET"}) {
    for (const auto& c : cases) {
      SCOPED_TRACE(absl::StrCat(method, " ", c.seconds));
      RemoveAll(root_);
      slept_ = {};
      mishaps_ = {{method, "model.safetensors", c.status, c.headers}};
      ExpectSound(Fetch());
      EXPECT_EQ(slept_, absl::Seconds(c.seconds));
    }
  }
}

TEST_F(HubTest, GivesUpOnAnOutageUnlessTheModelIsCached) {
  mishaps_.assign(6, {"HEAD", "config.json", 503});
  EXPECT_TRUE(absl::IsUnavailable(Fetch().status()));
  EXPECT_EQ(std::exchange(slept_, {}), absl::Seconds(1 + 2 + 4 + 8 + 8));
  mishaps_ = {{"HEAD", "config.json", 429, {{"Retry-After", "86400"}}}};
  EXPECT_THAT(Fetch().status().message(), HasSubstr("rate limit"));
  ExpectSound(Fetch());
  targets_.clear();
  mishaps_ = {{"HEAD", "config.json", 503}};
  ExpectSound(Fetch());
  EXPECT_EQ(targets_.size(), 1U);
  EXPECT_EQ(slept_, absl::ZeroDuration());
}

// Removing the lock's file lets a second download in while the first is
// halfway, as a file system would whose locks do nothing.
TEST_F(HubTest, TwoDownloadsAtOnceDoNotSpoilEachOther) {
  cut_at_ = 5000;
  const Path blob = root_ / "blobs" / Sha256Hex(weights_);
  bool overtaken = false;
  const auto overtake = [&](const Progress& progress) {
    if (progress.stage != "download" ||
        !Exists(snapshot_ / "chat_template.jinja") ||
        std::exchange(overtaken, true)) {
      return;
    }
    RemoveAll(cache_.path() / ".locks");
    ExpectSound(Fetch());
  };
  ExpectSound(
      FetchFromHub(hub_, "org/tiny", "", ModelFiles::kWeights, overtake));
  EXPECT_TRUE(overtaken);
  EXPECT_THAT(ListFolder(blob.parent_path()),
              testing::Each(testing::Not(HasSubstr("incomplete"))));
}

TEST_F(HubTest, AnotherProgramsPartialFileIsLeftAloneAndLocksMayFail) {
  const Path theirs = cache_.Write(
      root_ / "blobs" / (Sha256Hex(weights_) + ".incomplete"), "theirs");
  cache_.Write(".locks", "not a folder");
  ExpectSound(Fetch());
  EXPECT_EQ(ReadFile(theirs).value_or(""), "theirs");
}

TEST_F(HubTest, AKilledDownloadResumesUnlessWhatItLeftIsDamaged) {
  for (const std::string& left :
       {weights_.substr(0, 5000), std::string(6000, '\0')}) {
    RemoveAll(root_);
    cache_.Write(
        root_ / "blobs" / (Sha256Hex(weights_) + ".temper-0.incomplete"), left);
    ExpectSound(Fetch());
  }
  EXPECT_THAT(ranges_, ElementsAre("bytes=5000-", "bytes=6000-", ""));
}

TEST_F(HubTest, EachNamedRevisionHasItsOwnRef) {
  ExpectSound(Fetch());
  for (const char* name : {"v1", "refs/pr/7", "2024"}) {
    SCOPED_TRACE(name);
    for (const bool offline : {false, true}) {
      hub_.offline = offline;
      EXPECT_EQ(Fetch(ModelFiles::kConfig, name).value().revision, kTagCommit);
    }
    EXPECT_EQ(ReadFile(root_ / "refs" / name).value_or(""), kTagCommit);
  }
  EXPECT_THAT(targets_, testing::Contains(HasSubstr("/refs%2Fpr%2F7/")));
  EXPECT_EQ(Fetch().value().revision, kMainCommit);
  EXPECT_TRUE(absl::IsUnavailable(Fetch(ModelFiles::kConfig, "v2").status()));
  EXPECT_THAT(Fetch(ModelFiles::kConfig, "../x"), IsRefused("not a commit"));
}

TEST_F(HubTest, ADamagedFileIsFetchedAgainOrElseNamed) {
  ExpectSound(Fetch());
  for (const FileDamage damage : kEveryFileDamage) {
    for (const char* file :
         {"config.json", "chat_template.jinja", "model.safetensors"}) {
      for (const bool pinned : {false, true}) {
        SCOPED_TRACE(absl::StrCat(file, " ", pinned));
        DamageFile(snapshot_ / file, damage);
        hub_.offline = true;
        const absl::Status status = (pinned ? FetchPinned() : Fetch()).status();
        EXPECT_TRUE(absl::IsDataLoss(status)) << status;
        EXPECT_THAT(status.message(), HasSubstr((snapshot_ / file).string()));
        hub_.offline = false;
        ExpectSound(pinned ? FetchPinned() : Fetch());
      }
    }
    DamageFile(root_ / "refs/main", damage);
    ExpectSound(Fetch());
    EXPECT_EQ(ReadFile(root_ / "refs/main").value_or(""), kMainCommit);
  }
}

TEST_F(HubTest, ACacheThatWasCopiedWithoutItsLinksIsCheckedAgainstTheHub) {
  ASSERT_OK(MakeFolder(snapshot_));
  std::filesystem::copy(model_.path(), snapshot_);
  ExpectSound(FetchPinned());
  EXPECT_THAT(targets_, ElementsAre());
  ExpectSound(Fetch());
  EXPECT_THAT(ranges_, ElementsAre());
  DamageFile(snapshot_ / model::kWeightsFile, FileDamage::kZeroed);
  DamageFile(snapshot_ / "tokenizer.json", FileDamage::kZeroed);
  ExpectSound(Fetch());
}

TEST(HubOptionsTest, ReadsTheVariablesOfHuggingfaceHub) {
  const TempFolder home;
  home.Write("hf/token", "usual\n");
  home.Write("elsewhere", "moved\n");
  std::map<std::string, ScopedVariable> variables;
  for (const char* name :
       {"HOME", "HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN",
        "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_OFFLINE",
        "TRANSFORMERS_OFFLINE"}) {
    variables.try_emplace(name, name, "");
  }
  const auto with = [&](const char* name, const std::string& value) {
    variables.at(name).Set(value);
    return HubOptions::FromEnvironment();
  };
  with("HOME", home.path());
  EXPECT_EQ(with("HF_HOME", "~/hf").cache, home.path() / "hf/hub");
  EXPECT_EQ(with("HF_HOME", "${HOME}/hf").token, "usual");
  EXPECT_EQ(with("HF_TOKEN_PATH", "~/elsewhere").token, "moved");
  EXPECT_EQ(with("HUGGING_FACE_HUB_TOKEN", "older").token, "older");
  EXPECT_EQ(with("HF_TOKEN", "newer").token, "newer");
  EXPECT_EQ(with("HUGGINGFACE_HUB_CACHE", "$HOME/a").cache, home.path() / "a");
  EXPECT_EQ(with("HF_HUB_CACHE", "/$HF_HUB_OFFLINE/${HOME/$").cache,
            "/$HF_HUB_OFFLINE/${HOME/$");
  EXPECT_TRUE(with("TRANSFORMERS_OFFLINE", "Yes").offline);
  EXPECT_FALSE(with("HF_HUB_OFFLINE", "0").offline);
}

}  // namespace
}  // namespace temper::hub
