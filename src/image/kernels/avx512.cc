#include <immintrin.h>

// After the intrinsics.
#include "image/kernels/avx512.h"

namespace dlfeed::image {

constinit const Kernels kAvx512Kernels = Vectorised<Avx512>::kernels("avx512");

}  // namespace dlfeed::image
