// The files of simulated runs: cached data, spools and weights. They are real
// files, handled by the product's own functions, and they get damaged.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "common/base/random.h"
#include "coordinator/service/call.h"
#include "coordinator/service/worker_service.h"
#include "worker/daemon/spool.h"

namespace temper::coordinator {

inline constexpr const char* kTrainingData = "x,y\n1,3\n2,5\n3,7\n4,9\n";

class SimFiles {
 public:
  // `home` has the coordinator's weights. Points TEMPER_CACHE into it.
  SimFiles(Path home, std::function<WorkerService&()> service);

  // What a worker does with an attempt's files, in order.
  absl::Status Prepare(const Caller& caller, const std::string& worker,
                       const v1::Assignment& assignment) const;
  absl::StatusOr<std::string> ReadData(const v1::Assignment& assignment) const;
  // Returns the checksums of the weights, if they are to be kept.
  absl::StatusOr<Checksums> Save(const v1::Assignment& assignment,
                                 const v1::Result& result) const;
  absl::Status Upload(const Caller& caller, const v1::AttemptId& id,
                      const Checksums& weights) const;
  absl::StatusOr<daemon::Spooled> Recover(const v1::AttemptId& id) const;
  void Remove(const v1::AttemptId& id) const;

  enum class Place { kCache, kRuns, kWeightStore };
  // Changes, cuts or deletes a file there. Returns whether there was one.
  bool Damage(Place place, Random& random);

  // Exports the weights of a scored public run. They must be the right ones,
  // and may be refused only if they were damaged.
  absl::Status CheckExport(const Call& call, const v1::Run& run) const;

  // Fetches the weights that an attempt is to score. They must be those of
  // `source`, and another worker must not get them.
  absl::Status CheckStoredWeights(const Caller& caller, const v1::AttemptId& id,
                                  const v1::Run& source) const;

 private:
  absl::Status CheckSent(
      const v1::Run& run,
      const std::function<absl::Status(const SendChunk&)>& send) const;
  Path FolderOf(const v1::AttemptId& id) const;

  Path home_;
  std::function<WorkerService&()> service_;
  std::set<std::string> damaged_;  // Folders of the weight store.
};

}  // namespace temper::coordinator
