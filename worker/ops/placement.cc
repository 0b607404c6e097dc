#include "worker/ops/placement.h"

#include "worker/ops/ops.h"

namespace temper {

const Ops& Placement::ops() const {
  const bool fused =
      device.is_cpu() && type == c10::kFloat && !portable && !plain;
  return fused ? FusedCpuOps() : PortableOps();
}

}  // namespace temper
