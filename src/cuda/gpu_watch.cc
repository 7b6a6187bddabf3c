#include "cuda/gpu_watch.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <condition_variable>
#include <limits>
#include <mutex>
#include <string>

#include "core/text.h"
#include "cuda/gpu_identity.h"
#include "cuda/nvml.h"
#include "cuda/symbols.h"

namespace dlfeed::cuda {
namespace {

constexpr std::chrono::milliseconds kInterval{250};

const Nvml* nvml() {
  static const std::optional<Nvml> loaded = []() -> std::optional<Nvml> {
    void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return std::nullopt;
    Nvml calls;
    const bool is_complete = look_up(library, "nvmlInit_v2", calls.init) &&
                             look_up(library, "nvmlDeviceGetCount_v2", calls.count) &&
                             look_up(library, "nvmlDeviceGetHandleByIndex_v2", calls.by_index) &&
                             look_up(library, "nvmlDeviceGetHandleByUUID", calls.by_uuid) &&
                             look_up(library, "nvmlDeviceGetUtilizationRates", calls.use) &&
                             look_up(library, "nvmlDeviceGetMemoryInfo", calls.memory);
    look_up(library, "nvmlDeviceGetUUID", calls.uuid);
    return is_complete ? std::optional(calls) : std::nullopt;
  }();
  return loaded ? &*loaded : nullptr;
}

/// These two give null where there is none.
Nvml::Device device_at(unsigned index) {
  Nvml::Device device = nullptr;
  return nvml()->by_index(index, &device) == 0 ? device : nullptr;
}

Nvml::Device device_named(const std::string& uuid) {
  Nvml::Device device = nullptr;
  return nvml()->by_uuid(uuid.c_str(), &device) == 0 ? device : nullptr;
}

Nvml::Device find_device(const GpuIdentity& identity) {
  unsigned count = 0;
  if (nvml()->init() != 0 || nvml()->count(&count) != 0 || count == 0) return nullptr;
  if (!identity.uuid.empty()) {
    const Nvml::Device whole = device_named("GPU-" + identity.uuid);
    return whole != nullptr ? whole : device_named("MIG-" + identity.uuid);
  }
  if (!identity.visible_name) return device_at(static_cast<unsigned>(identity.local_rank % count));
  const std::string& name = *identity.visible_name;
  if (const auto index = parse_as<unsigned>(name)) return device_at(*index);
  // CUDA takes the start of a UUID for the whole, and NVML does not.
  for (unsigned index = 0; index < count && !name.empty() && nvml()->uuid != nullptr; ++index) {
    const Nvml::Device device = device_at(index);
    std::array<char, 96> uuid{};
    if (device != nullptr && nvml()->uuid(device, uuid.data(), uuid.size()) == 0 &&
        std::string_view(uuid.data()).starts_with(name))
      return device;
  }
  return device_named(name);
}

}  // namespace

struct GpuWatch::State {
  void watch(Nvml::Device device) {
    std::unique_lock lock(mutex, std::defer_lock);
    for (bool goes_on = device != nullptr; goes_on; lock.unlock()) {
      Nvml::Use use;
      Nvml::Memory memory;
      // For a MIG instance, NVML tells the memory but not the use.
      const double share = nvml()->use(device, &use) == 0 ? use.gpu / 100.0 : std::numeric_limits<double>::quiet_NaN();
      const bool has_answered = nvml()->memory(device, &memory) == 0;
      lock.lock();
      if (has_answered && (answers == 0 || std::isnan(share) == std::isnan(sums.mean_use))) {
        ++answers;
        sums = {sums.mean_use + share, std::max(share, sums.peak_use), sums.mean_memory_bytes + memory.used,
                std::max<std::uint64_t>(sums.peak_memory_bytes, memory.used)};
      }
      goes_on = !stopped.wait_for(lock, kInterval, [&] { return is_stopped; });
    }
  }

  std::mutex mutex;  // Guards all members, and is not held in a call of NVML.
  std::condition_variable stopped;
  bool is_stopped = false;
  DetachableThreads thread;
  std::uint64_t answers = 0;
  /// With sums in place of the means.
  GpuStats sums;
};

GpuWatch::GpuWatch() : state_(std::make_shared<State>()) {}

GpuWatch::~GpuWatch() { stop({}); }

void GpuWatch::start() {
  if (nvml() == nullptr) return;
  // Not under the lock, because asking for the rank may wait for Python.
  const GpuIdentity identity = GpuIdentity::of_this_thread();
  const std::lock_guard lock(state_->mutex);
  if (state_->is_stopped || state_->thread.size() != 0) return;
  state_->thread.start("dlfeed-gpu", [state = state_, identity] { state->watch(find_device(identity)); });
}

void GpuWatch::stop(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(state_->mutex);
  state_->is_stopped = true;
  state_->stopped.notify_all();
  DetachableThreads leaving = std::move(state_->thread);
  lock.unlock();
  leaving.join_or_detach(deadline);
}

std::optional<GpuStats> GpuWatch::read() const {
  const std::lock_guard lock(state_->mutex);
  if (state_->answers == 0) return std::nullopt;
  GpuStats stats = state_->sums;
  stats.mean_use /= static_cast<double>(state_->answers);
  stats.mean_memory_bytes /= state_->answers;
  return stats;
}

}  // namespace dlfeed::cuda
