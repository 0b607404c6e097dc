#include "worker/runner/ranks/rank_group.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "common/run/machine.h"

namespace temper::ranks {

absl::StatusOr<std::unique_ptr<RankGroup>> RankGroup::Make(int size) {
  run::RaiseFileLimit();
  std::unique_ptr<RankGroup> group(new RankGroup(size));
  for (int rank = 0; rank < size; ++rank) {
    for (int peer = 0; peer < rank; ++peer) {
      int ends[2];
      if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return absl::ErrnoToStatus(errno, "cannot connect the ranks");
      }
      group->sockets_[rank * size + peer] = ends[0];
      group->sockets_[peer * size + rank] = ends[1];
    }
  }
  void* shared =
      mmap(nullptr, size * sizeof(RankActivity), PROT_READ | PROT_WRITE,
           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) {
    return absl::ErrnoToStatus(errno, "cannot share memory among the ranks");
  }
  group->activity_ = static_cast<RankActivity*>(shared);
  std::uninitialized_default_construct_n(group->activity_, size);
  return group;
}

RankGroup::~RankGroup() {
  for (const int fd : sockets_) {
    if (fd >= 0) close(fd);
  }
  if (activity_ != nullptr) munmap(activity_, size_ * sizeof(RankActivity));
}

}  // namespace temper::ranks
