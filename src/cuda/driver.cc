#include "cuda/driver.h"

#include <dlfcn.h>

#include <optional>

#include "core/fail.h"
#include "cuda/symbols.h"

namespace dlfeed::cuda {
namespace {

std::optional<Driver> load() {
  // It is never closed: pinned memory may outlive everything else of ours.
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  Driver calls;
  bool complete = true;
#define DLFEED_LOOK_UP(name, symbol, parameters) complete &= look_up(library, symbol, calls.name);
  DLFEED_CUDA_CALLS(DLFEED_LOOK_UP)
#undef DLFEED_LOOK_UP
  const bool usable = complete && calls.cuInit(0) == kSuccess && calls.cuDeviceGetCount(&calls.devices) == kSuccess;
  return usable && calls.devices > 0 ? std::optional(calls) : std::nullopt;
}

}  // namespace

void Driver::check(Result result, std::string_view what) const {
  if (result == kSuccess) return;
  const char* words = nullptr;
  cuGetErrorString(result, &words);
  fail("Cannot {}: {} (CUDA error {}).", what, words != nullptr ? words : "unknown error", result);
}

const Driver* driver() {
  static const std::optional<Driver> loaded = load();
  return loaded ? &*loaded : nullptr;
}

}  // namespace dlfeed::cuda
