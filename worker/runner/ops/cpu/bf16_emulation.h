// Matrix products in bf16, for processors with no instructions for them.
#pragma once

namespace temper::ops {

// On such a processor libtorch multiplies bf16 matrices in a plain loop, which
// is many times slower than fp32. After this call it converts them to fp32,
// multiplies, and rounds the result once, as a GPU does. The change is made in
// libtorch's dispatcher, so it covers backward passes too. Idempotent.
void EmulateBf16Products();

}  // namespace temper::ops
