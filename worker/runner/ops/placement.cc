#include "worker/runner/ops/placement.h"

#include "worker/runner/ops/cpu/bf16_emulation.h"
#include "worker/runner/ops/gpu/gpu_ops.h"
#include "worker/runner/ops/gpu/stand_ins.h"
#include "worker/runner/ops/ops.h"

namespace temper::ops {

const Ops& Placement::ops() const {
  if (device.is_cpu() && type == c10::kBFloat16) EmulateBf16Products();
  if (uses_gpu_ops()) {
    if (device.is_cpu()) RegisterStandIns();
    return GpuOps(left_out);
  }
  if (!device.is_cpu() || as_gpu || portable || plain) return PortableOps();
  const Ops* fused = type == c10::kFloat ? &FusedCpuOps() : FusedBf16Ops();
  return fused != nullptr ? *fused : PortableOps();
}

}  // namespace temper::ops
