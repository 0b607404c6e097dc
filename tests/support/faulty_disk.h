// Stands between RocksDB and a disk, to fill it or cut its power.
#pragma once

#include <memory>

namespace rocksdb {
class Env;
}

namespace temper {

// Thread-safe.
class FaultyDisk {
 public:
  explicit FaultyDisk(bool in_memory = false);
  ~FaultyDisk();

  rocksdb::Env* env() const;

  // While it is full, this thread's writes fail. With `only_at_sync`, as on a
  // network disk, their bytes land all the same. RocksDB's own threads are
  // spared, since no seed could replay when they happen to compact.
  void SetFull(bool full, bool only_at_sync = false);

  // From now on nothing more becomes durable.
  void CutPower();
  // Once the store is closed: drops every byte that was not synced.
  void RestorePower();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace temper
