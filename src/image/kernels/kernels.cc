#include "image/kernels/kernels.h"

#include "core/environment.h"
#include "core/fail.h"

namespace dlfeed::image {
namespace {

const Kernels& choose() {
  const std::vector<const Kernels*> usable = usable_kernels();
  const std::string_view name = environment_variable("DLFEED_SIMD").value_or(usable[0]->name);
  for (const Kernels* kernels : usable) {
    if (kernels->name == name) return *kernels;
  }
  fail<ArgumentError>("DLFEED_SIMD is '{}', but this CPU can run only {}.", name,
                      quoted_list(usable, [](const Kernels* kernels) { return kernels->name; }));
}

}  // namespace

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
      __builtin_cpu_supports("avx512vnni")) {
    usable.push_back(&kAvx512Kernels);
  }
  // Every CPU with AVX2 has F16C too.
  if (__builtin_cpu_supports("avx2")) usable.push_back(&kAvx2Kernels);
  if (__builtin_cpu_supports("ssse3")) usable.push_back(&kPortableKernels);
#else
  usable.push_back(&kPortableKernels);
#endif
  usable.push_back(&kPlainKernels);
  return usable;
}

const Kernels& chosen_kernels() {
  static const Kernels& chosen = choose();
  return chosen;
}

}  // namespace dlfeed::image
