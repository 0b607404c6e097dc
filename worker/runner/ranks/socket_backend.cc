#include "worker/runner/ranks/socket_backend.h"

#include <sys/socket.h>

#include <cerrno>
#include <exception>
#include <functional>
#include <utility>
#include <vector>

#include "c10/core/thread_pool.h"
#include "torch/csrc/distributed/c10d/Backend.hpp"

namespace temper::ranks {
namespace {

// `move` is send or recv.
template <typename Move>
void MoveBytes(Move move, int socket, const at::Tensor& tensor) {
  auto* bytes = static_cast<char*>(tensor.data_ptr());
  for (size_t done = 0; done < tensor.nbytes();) {
    const ssize_t count =
        move(socket, bytes + done, tensor.nbytes() - done, MSG_NOSIGNAL);
    if (count > 0) {
      done += count;
    } else if (count == 0 || errno != EINTR) {
      throw std::system_error(count == 0 ? ECONNRESET : errno,
                              std::generic_category(), "lost another rank");
    }
  }
}

class SocketWork final : public c10d::Work {
 public:
  using Work::finish;
};

class SocketBackend final : public c10d::Backend {
 public:
  SocketBackend(const RankGroup& group, int rank)
      : Backend(rank, group.size()), group_(group) {}
  ~SocketBackend() override { thread_.waitWorkComplete(); }

  c10::intrusive_ptr<c10d::Work> reduce(
      std::vector<at::Tensor>& tensors,
      const c10d::ReduceOptions& options) override {
    return Enqueue(tensors, [this, root = options.rootRank](const auto& own) {
      if (rank_ != root) return Send(own, root);
      // In pieces, so that receiving takes little memory.
      constexpr int64_t kPiece = 1 << 14;
      for (int peer = 0; peer < size_; ++peer) {
        if (peer == root) continue;
        for (const at::Tensor& piece : own.view(-1).split(kPiece)) {
          const at::Tensor theirs = piece.new_empty(piece.sizes());
          Receive(theirs, peer);
          piece.add_(theirs);
        }
      }
    });
  }

  c10::intrusive_ptr<c10d::Work> broadcast(
      std::vector<at::Tensor>& tensors,
      const c10d::BroadcastOptions& options) override {
    return Enqueue(tensors, [this, root = options.rootRank](const auto& own) {
      if (rank_ != root) return Receive(own, root);
      for (int peer = 0; peer < size_; ++peer) {
        if (peer != root) Send(own, peer);
      }
    });
  }

 private:
  void Send(const at::Tensor& tensor, int peer) const {
    MoveBytes(::send, group_.socket(rank_, peer), tensor);
  }
  void Receive(const at::Tensor& tensor, int peer) const {
    MoveBytes(::recv, group_.socket(rank_, peer), tensor);
  }

  c10::intrusive_ptr<c10d::Work> Enqueue(
      const std::vector<at::Tensor>& tensors,
      std::function<void(const at::Tensor&)> call) {
    TORCH_CHECK(tensors.size() == 1 && tensors[0].is_contiguous());
    auto work = c10::make_intrusive<SocketWork>();
    thread_.run([work, tensor = tensors[0], call = std::move(call)] {
      std::exception_ptr error;
      try {
        call(tensor);
      } catch (...) {
        error = std::current_exception();
      }
      work->finish(error);
    });
    return work;
  }

  const RankGroup& group_;
  c10::ThreadPool thread_{1};
};

}  // namespace

std::shared_ptr<c10d::Backend> MakeSocketBackend(const RankGroup& group,
                                                 int rank) {
  return std::make_shared<SocketBackend>(group, rank);
}

}  // namespace temper::ranks
