#include "cuda/gpu_identity.h"

#include <dlfcn.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdlib>
#include <span>

#include "core/handle.h"
#include "core/ranks.h"
#include "core/text.h"
#include "cuda/api.h"
#include "cuda/symbols.h"

namespace dlfeed::cuda {
namespace {

using Uuid = std::array<unsigned char, 16>;

/// Empty where the program has not initialised CUDA. These calls then fail, and change nothing.
std::optional<Uuid> uuid_from_driver(std::uint64_t local_rank) {
  const Handle<void, dlclose> library(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
  Result (*current_device)(int*) = nullptr;
  Result (*count_devices)(int*) = nullptr;
  Result (*device_at)(int*, int) = nullptr;
  Result (*uuid_of)(Uuid*, int) = nullptr;
  if (!library || !look_up(library.get(), "cuCtxGetDevice", current_device) ||
      !look_up(library.get(), "cuDeviceGetCount", count_devices) || !look_up(library.get(), "cuDeviceGet", device_at) ||
      !look_up(library.get(), "cuDeviceGetUuid_v2", uuid_of)) {
    return std::nullopt;
  }
  int device = 0;
  int count = 0;
  const bool has_device = current_device(&device) == kSuccess ||
                          (count_devices(&count) == kSuccess && count > 0 &&
                           device_at(&device, static_cast<int>(local_rank % static_cast<unsigned>(count))) == kSuccess);
  Uuid uuid{};
  return has_device && uuid_of(&uuid, device) == kSuccess ? std::optional(uuid) : std::nullopt;
}

std::string uuid_text(const Uuid& uuid) {
  const auto digits = [&](std::size_t first, std::size_t count) {
    return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(first, count), ""));
  };
  return fmt::format("{}-{}-{}-{}-{}", digits(0, 4), digits(4, 2), digits(6, 2), digits(8, 2), digits(10, 6));
}

}  // namespace

GpuIdentity GpuIdentity::of_this_thread() {
  GpuIdentity identity = {.local_rank = local_ranks().rank};
  if (const std::optional<Uuid> uuid = uuid_from_driver(identity.local_rank)) identity.uuid = uuid_text(*uuid);
  if (const char* const listed = std::getenv("CUDA_VISIBLE_DEVICES")) {
    const std::vector<std::string_view> names = split(listed, ",");
    identity.visible_name = names.empty() ? "" : trim(names[identity.local_rank % names.size()]);
  }
  return identity;
}

}  // namespace dlfeed::cuda
