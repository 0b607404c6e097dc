// What the kernels for AVX-512's bf16 instructions share.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <cstdint>

#include "worker/runner/ops/kernels/bf16.h"

namespace temper::ops {

// The first `count` of 32 lanes.
TEMPER_BF16_INLINE uint32_t FirstLanes(int64_t count) {
  return _bzhi_u32(~0U, std::clamp<int64_t>(count, 0, 32));
}

// To a relative error of 1e-4, which bf16 cannot tell. NaN stays NaN.
TEMPER_BF16_INLINE __m512 Exp2(__m512 x) {
  const __m512 whole = _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT);
  const __m512 f = x - whole;
  const __m512 series =
      1 + f * (0.69312420F +
               f * (0.24022107F + f * (0.05590642F + f * 0.00967603F)));
  return _mm512_scalef_ps(series, whole);
}

// Two rows of floats as one row of a panel.
TEMPER_BF16_INLINE __m512i Paired(__m512 even, __m512 odd) {
  const __m512i order = _mm512_set_epi16(31, 15, 30, 14, 29, 13, 28, 12, 27, 11,
                                         26, 10, 25, 9, 24, 8, 23, 7, 22, 6, 21,
                                         5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
  return _mm512_permutexvar_epi16(
      order, reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(odd, even)));
}

}  // namespace temper::ops
