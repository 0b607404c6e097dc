// Plain CPU kernels for the operators that libtorch has only for CUDA, so that
// the self-test can run a GPU's code with real values where there is no card.
#pragma once

namespace temper::ops {

// Each follows its operator's documented meaning, and throws for any type,
// stride or size that the CUDA kernel refuses. Idempotent.
void RegisterStandIns();

}  // namespace temper::ops
