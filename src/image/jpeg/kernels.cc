#include "image/jpeg/kernels.h"

#include <algorithm>

#include "core/environment.h"
#include "core/fail.h"
#include "image/kernels/kernels.h"

namespace dlfeed::image::jpeg {
namespace {

const Kernels* choose_kernels() {
  const std::vector<const Kernels*> usable = usable_kernels();
  const auto named = [&](std::string_view name) -> const Kernels* {
    const auto found = std::ranges::find(usable, name, &Kernels::name);
    return found == usable.end() ? nullptr : *found;
  };
  if (const auto name = environment_variable("DLFEED_JPEG")) {
    if (name != "off" && named(*name) == nullptr) {
      fail<ArgumentError>("DLFEED_JPEG is '{}', but on this CPU it can be only {} or 'off'.", *name,
                          quoted_list(usable, [](const Kernels* kernels) { return kernels->name; }));
    }
    return named(*name);
  }
  // The plain loops are slower than libjpeg-turbo.
  const std::string_view widest = image::chosen_kernels().name;
  if (widest == "portable") return named("neon");
  if (!widest.starts_with("avx")) return nullptr;
  return named(widest) != nullptr ? named(widest) : named("avx2");
}

}  // namespace

const Kernels kPlainKernels = {"plain", false, unstuff, count_stuffing, idct, to_rgb};

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi") &&
      __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512vnni")) {
    usable.push_back(&kAvx512Kernels);
  }
  // Every CPU with these two has BMI and MOVBE too.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) usable.push_back(&kAvx2Kernels);
#elif defined(__aarch64__)
  usable.push_back(&kNeonKernels);
#endif
  usable.push_back(&kPlainKernels);
  return usable;
}

const Kernels* chosen_kernels() {
  static const Kernels* const chosen = choose_kernels();
  return chosen;
}

}  // namespace dlfeed::image::jpeg
