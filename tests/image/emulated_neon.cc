// The NEON kernels on SIMDe's emulation of the instructions, so that they are tested on any CPU.

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/arm/neon.h>

// After the intrinsics.
#include "image/jpeg/neon.h"

namespace dlfeed::image::jpeg {

extern const Kernels kEmulatedNeonKernels = neon_kernels("emulated neon");

}  // namespace dlfeed::image::jpeg
