#include "common/net/http_server.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <future>

#include "common/net/http_client.h"
#include "tests/support/certificate.h"
#include "tests/support/testing.h"

namespace temper::net {
namespace {

// Far more than the kernel buffers.
constexpr size_t kLargeReplyBytes = 32 << 20;
constexpr absl::Duration kTrickleGap = absl::Milliseconds(50);
constexpr int kMostTrickles = 400;

// A client on loopback that sends and reads at its own pace.
class SlowClient {
 public:
  explicit SlowClient(int port) {
    const int small = 64 << 10;
    setsockopt(socket_, SOL_SOCKET, SO_RCVBUF, &small, sizeof(small));
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(port),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address),
                      sizeof(address)),
              0);
  }
  SlowClient(const SlowClient&) = delete;
  ~SlowClient() { close(socket_); }

  bool Send(std::string_view bytes) const {
    return send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) > 0;
  }

  // Sends a byte at a time. Returns whether the server hung up on it.
  bool Trickle() const {
    for (int i = 0; i < kMostTrickles; ++i) {
      if (!Send("a")) return true;
      absl::SleepFor(kTrickleGap);
    }
    return false;
  }

  // Reads to the end, slowly for the first `slow_reads`. Returns the bytes.
  size_t Read(int slow_reads) const {
    std::string buffer(64 << 10, '\0');
    for (size_t total = 0;;) {
      const ssize_t count = recv(socket_, buffer.data(), buffer.size(), 0);
      if (count <= 0) return total;
      total += count;
      if (slow_reads-- > 0) absl::SleepFor(kTrickleGap);
    }
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

class HttpServerTest : public testing::Test {
 protected:
  void Start(absl::Duration patience, bool tls = false) {
    const TlsFiles files{folder_.path() / "certificate",
                         folder_.path() / "key"};
    WriteCertificate(files.certificate, files.key);
    const auto answer = [this](const HttpRequest& request) {
      ++answered_;
      if (request.path == "/slow") absl::SleepFor(absl::Seconds(3));
      return HttpReply{.body = request.path == "/large"
                                   ? std::string(kLargeReplyBytes, 'x')
                                   : "hello"};
    };
    server_ = HttpServer::Start("127.0.0.1", 0, tls ? files : TlsFiles(),
                                answer, patience)
                  .value();
    call_ = {.url = absl::StrCat(tls ? "https" : "http",
                                 "://127.0.0.1:", server_->port()),
             .tls = {ReadFile(files.certificate).value()}};
  }

  std::string Get(const std::string& path) const {
    HttpCall call = call_;
    call.url += path;
    return SendHttp(call).value_or(HttpResponse()).body;
  }

  // The start of a request's headers, or of a long record of a TLS handshake.
  static std::string_view Opening(bool tls) {
    return tls ? "\x16\x03\x01\x30\x01" : "GET / HTTP/1.1\r\nX-Slow: ";
  }

  static constexpr std::string_view kAskForLarge =
      "GET /large HTTP/1.1\r\nConnection: close\r\n\r\n";

  TempFolder folder_;
  HttpCall call_;
  std::atomic<int> answered_ = 0;
  std::unique_ptr<HttpServer> server_;
};

TEST_F(HttpServerTest, AClientThatTricklesItsRequestIsDropped) {
  for (const bool tls : {false, true}) {
    SCOPED_TRACE(tls);
    Start(absl::Seconds(2), tls);
    const SlowClient client(server_->port());
    client.Send(Opening(tls));
    EXPECT_EQ(Get("/"), "hello");
    EXPECT_TRUE(client.Trickle());
  }
}

TEST_F(HttpServerTest, AClientThatReadsSlowlyIsDropped) {
  Start(absl::Milliseconds(100));  // So 3.3 seconds for the large reply.
  const SlowClient client(server_->port());
  client.Send(kAskForLarge);
  EXPECT_THAT(client.Read(/*slow_reads=*/100),
              testing::AllOf(testing::Gt(0U), testing::Lt(kLargeReplyBytes)));
}

TEST_F(HttpServerTest, NeitherASlowHandlerNorALargeReplyIsTheClientsFault) {
  Start(absl::Seconds(2));
  EXPECT_EQ(Get("/slow"), "hello");
  const SlowClient client(server_->port());
  client.Send(kAskForLarge);
  EXPECT_GT(client.Read(/*slow_reads=*/60), kLargeReplyBytes);
}

TEST_F(HttpServerTest, ShutdownWaitsForNoClient) {
  for (const bool tls : {false, true}) {
    SCOPED_TRACE(tls);
    Start(absl::Hours(1), tls);
    answered_ = 0;
    const SlowClient sender(server_->port());
    sender.Send(Opening(tls));
    auto dropped =
        std::async(std::launch::async, [&] { return sender.Trickle(); });
    const SlowClient reader(server_->port());
    if (!tls) reader.Send(kAskForLarge);
    EXPECT_EQ(Get("/"), "hello");
    ASSERT_TRUE(Eventually([&] { return answered_ == (tls ? 1 : 2); }));
    const auto start = std::chrono::steady_clock::now();
    server_.reset();
    // Under the library's timeout for one write.
    EXPECT_LT(absl::FromChrono(std::chrono::steady_clock::now() - start),
              absl::Seconds(3));
    EXPECT_TRUE(dropped.get());
  }
}

}  // namespace
}  // namespace temper::net
