#include "worker/runner/model/io/hub.h"

#include <mutex>
#include <thread>

#include "common/base/digest.h"
#include "httplib.h"
#include "tests/worker/runner/tiny_model.h"
#include "worker/runner/model/io/model_folder.h"
#include "worker/runner/model/io/safetensors.h"

namespace temper::model {
namespace {

using testing::ElementsAre;

// Serves a tiny model on loopback as the hub does: weights by a redirect, with
// their digest in X-Linked-Etag.
class HubTest : public testing::Test {
 protected:
  HubTest() {
    server_.Get(
        "/org/tiny/resolve/[^/]+/(.+)",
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
    const auto bytes = ReadFile(model_.path() / request.matches[1].str());
    reply.set_header("X-Repo-Commit", std::string(40, 'c'));
    if (request.get_header_value("Authorization") != "Bearer key") {
      reply.status = 401;
    } else if (!bytes.ok()) {
      reply.status = 404;
    } else if (request.matches[1].str() == kWeightsFile) {
      reply.set_header("X-Linked-Etag", "\"" + Sha256Hex(*bytes) + "\"");
      reply.set_redirect("/storage");
    } else {
      reply.set_header("ETag", "W/\"" + Sha256Hex(*bytes).substr(0, 40) + "\"");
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

  absl::StatusOr<Snapshot> Fetch(ModelFiles need = ModelFiles::kWeights) {
    return FetchFromHub(hub_, "org/tiny", "", need, IgnoreProgress);
  }

  TinyModel model_;
  TempFolder cache_;
  HubOptions hub_{.token = "key", .cache = cache_.path()};
  std::string weights_ = ReadFile(model_.path() / kWeightsFile).value();
  std::mutex mutex_;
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
  EXPECT_EQ(snapshot->content_hash, ContentHash(model_.path()).value());
  EXPECT_OK(Fetch());
  hub_.offline = true;
  EXPECT_EQ(Fetch().value().content_hash, snapshot->content_hash);
  EXPECT_THAT(ranges_, ElementsAre("", "bytes=5000-"));
}

TEST_F(HubTest, AModelIsPinnedWithoutItsWeights) {
  EXPECT_EQ(Fetch(ModelFiles::kIdentity).value().content_hash,
            ContentHash(model_.path()).value());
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

}  // namespace
}  // namespace temper::model
