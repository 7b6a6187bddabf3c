#include <immintrin.h>

// After the intrinsics.
#include "image/jpeg/avx512.h"

namespace dlfeed::image::jpeg {

constinit const Kernels kAvx512Kernels = avx512_kernels("avx512", true);

}  // namespace dlfeed::image::jpeg
