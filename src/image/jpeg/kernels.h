#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "image/jpeg/color.h"
#include "image/jpeg/idct.h"
#include "image/jpeg/stuffing.h"

namespace dlfeed::image::jpeg {

/// The inner loops for one instruction set. Each gives the same bytes as the plain loop of its name.
struct Kernels {
  const char* name;
  bool has_avx2;
  Unstuffed (*unstuff)(const std::uint8_t* in, std::size_t count, std::uint8_t* out);
  std::size_t (*count_stuffing)(const std::uint8_t* in, std::size_t count);
  bool (*idct)(const IdctJob& job);
  void (*to_rgb)(const ColorJob& job);
};

extern const Kernels kPlainKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
extern const Kernels kNeonKernels;

/// The versions that this CPU can run, fastest first.
std::vector<const Kernels*> usable_kernels();

/// The kernels that the environment variable DLFEED_JPEG names, and by default the widest that DLFEED_SIMD allows. Null
/// means that libjpeg decodes everything.
const Kernels* chosen_kernels();

#ifdef __x86_64__
template <typename Work>
[[gnu::target("avx2,bmi,bmi2,movbe"), gnu::flatten, gnu::noinline]] auto run_with_avx2(Work work) {
  return work();
}
#endif

/// Calls `work`, compiled for AVX2 and BMI2 if the kernels have those. This is for ordinary C++ that gains from shifts
/// by any register, or that the compiler can vectorise.
template <typename Work>
auto run_tuned([[maybe_unused]] const Kernels& kernels, Work work) {
#ifdef __x86_64__
  if (kernels.has_avx2) return run_with_avx2(work);
#endif
  return work();
}

}  // namespace dlfeed::image::jpeg
