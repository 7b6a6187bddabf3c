#include <arm_neon.h>

// After the intrinsics.
#include "image/jpeg/neon.h"

namespace dlfeed::image::jpeg {

constinit const Kernels kNeonKernels = neon_kernels("neon");

}  // namespace dlfeed::image::jpeg
