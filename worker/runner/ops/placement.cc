#include "worker/runner/ops/placement.h"

#include "worker/runner/ops/bf16_emulation.h"
#include "worker/runner/ops/ops.h"

namespace temper::ops {

const Ops& Placement::ops() const {
  if (device.is_cpu() && type == c10::kBFloat16) EmulateBf16Products();
  if (!device.is_cpu() || portable || plain) return PortableOps();
  const Ops* fused = type == c10::kFloat ? &FusedCpuOps() : FusedBf16Ops();
  return fused != nullptr ? *fused : PortableOps();
}

}  // namespace temper::ops
