#include "worker/runner/ops/placement.h"

#include "worker/runner/ops/bf16_emulation.h"
#include "worker/runner/ops/ops.h"

namespace temper::ops {

const Ops& Placement::ops() const {
  if (device.is_cpu() && type == c10::kBFloat16) EmulateBf16Products();
  const bool fused =
      device.is_cpu() && type == c10::kFloat && !portable && !plain;
  return fused ? FusedCpuOps() : PortableOps();
}

}  // namespace temper::ops
