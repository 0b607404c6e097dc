#include "worker/daemon/sensors.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/clock.h"
#include "common/spec/estimate.h"

namespace temper::daemon {
namespace {

constexpr absl::Duration kAskEvery = absl::Seconds(2);
constexpr absl::Duration kQueryTimeout = absl::Seconds(10);
constexpr const char* kAnswer = "gpus.csv";
// A GPU counts as free up to this fraction of its memory in use, which allows
// for the driver and a desktop.
constexpr double kFreeShare = 0.1;

}  // namespace

Sensors::Sensors(v1::Machine machine, Path folder, int64_t min_disk_bytes)
    : machine_(std::move(machine)),
      folder_(std::move(folder)),
      min_disk_bytes_(min_disk_bytes) {
  StartQuery();
  if (query_) query_->Wait(kQueryTimeout);
}

void Sensors::StartQuery() {
  asked_ = SteadyNow();
  used_since_asked_.clear();
  if (machine_.gpus().empty()) return;
  RemoveAll(folder_ / kAnswer);
  auto query = Subprocess::Start(
      {.command = {"/usr/bin/env", "nvidia-smi",
                   "--query-gpu=uuid,memory.used,utilization.gpu",
                   "--format=csv,noheader,nounits"},
       .output = folder_ / kAnswer});
  if (query.ok()) query_ = *std::move(query);
}

// Lines of "GPU-..., MiB, percent", with "[N/A]" for unreported values.
void Sensors::TakeAnswer() {
  const std::string answer = ReadFile(folder_ / kAnswer).value_or("");
  for (int i = 0; i < machine_.gpus_size(); ++i) {
    v1::Machine::Gpu& gpu = *machine_.mutable_gpus(i);
    gpu.clear_used_bytes();
    gpu.clear_utilization();
    for (const std::string_view line : absl::StrSplit(answer, '\n')) {
      const std::vector<std::string_view> cells = absl::StrSplit(line, ',');
      if (cells.size() != 3 || cells[0] != gpu.uuid()) continue;
      int64_t number = 0;
      if (absl::SimpleAtoi(cells[1], &number)) gpu.set_used_bytes(number << 20);
      if (absl::SimpleAtoi(cells[2], &number)) {
        gpu.set_utilization(number / 100.0);
      }
    }
    gpu.set_occupied(!used_since_asked_.contains(i) &&
                     gpu.used_bytes() > kFreeShare * gpu.memory_bytes());
  }
}

const v1::Machine& Sensors::Read(const std::set<int>& in_use) {
  used_since_asked_.insert(in_use.begin(), in_use.end());
  const absl::Duration age = SteadyNow() - asked_;
  if (query_ && (query_->Wait(absl::ZeroDuration()) || age > kQueryTimeout)) {
    query_.reset();
    TakeAnswer();
  }
  if (!query_ && age > kAskEvery) {
    StartQuery();
    used_since_asked_ = in_use;
  }
  const int64_t free = FreeDiskBytes(folder_);
  machine_.set_disk_free_bytes(free);
  machine_.set_obstacle(free >= min_disk_bytes_
                            ? ""
                            : absl::StrCat("its disk has ",
                                           spec::FormatBytes(free),
                                           " free, and it needs ",
                                           spec::FormatBytes(min_disk_bytes_)));
  return machine_;
}

}  // namespace temper::daemon
