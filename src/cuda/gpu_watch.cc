#include "cuda/gpu_watch.h"

#include <dlfcn.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <string>

#include "core/environment.h"
#include "core/ranks.h"
#include "core/text.h"
#include "cuda/nvml.h"

namespace dlfeed::cuda {
namespace {

constexpr std::chrono::milliseconds kInterval{250};

const Nvml* nvml() {
  static const std::optional<Nvml> loaded = []() -> std::optional<Nvml> {
    void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return std::nullopt;
    Nvml calls;
    const auto look_up = [&]<typename Function>(const char* symbol, Function& function) {
      return (function = reinterpret_cast<Function>(dlsym(library, symbol))) != nullptr;
    };
    const bool is_complete = look_up("nvmlInit_v2", calls.init) && look_up("nvmlDeviceGetCount_v2", calls.count) &&
                             look_up("nvmlDeviceGetHandleByIndex_v2", calls.by_index) &&
                             look_up("nvmlDeviceGetHandleByUUID", calls.by_uuid) &&
                             look_up("nvmlDeviceGetUtilizationRates", calls.use) &&
                             look_up("nvmlDeviceGetMemoryInfo", calls.memory);
    return is_complete ? std::optional(calls) : std::nullopt;
  }();
  return loaded ? &*loaded : nullptr;
}

/// NVML counts all GPUs of the machine, and the job only those in `visible`.
Nvml::Device device_for(std::uint64_t local_rank, const std::optional<std::string>& visible) {
  unsigned count = 0;
  if (nvml()->init() != 0 || nvml()->count(&count) != 0 || count == 0) return nullptr;
  std::string name = std::to_string(local_rank % count);
  if (visible) {
    std::string_view rest = *visible;
    for (auto skipped = local_rank % static_cast<std::uint64_t>(std::ranges::count(rest, ',') + 1); skipped > 0;
         --skipped)
      rest.remove_prefix(rest.find(',') + 1);
    name = trim(rest.substr(0, rest.find(',')));
  }
  Nvml::Device device = nullptr;
  const std::optional<unsigned> index = parse_as<unsigned>(name);
  return (index ? nvml()->by_index(*index, &device) : nvml()->by_uuid(name.c_str(), &device)) == 0 ? device : nullptr;
}

}  // namespace

struct GpuWatch::State {
  void watch(Nvml::Device device) {
    std::unique_lock lock(mutex, std::defer_lock);
    for (bool goes_on = device != nullptr; goes_on; lock.unlock()) {
      Nvml::Use use;
      Nvml::Memory memory;
      const bool has_answered = nvml()->use(device, &use) == 0 && nvml()->memory(device, &memory) == 0;
      lock.lock();
      if (has_answered) {
        ++answers;
        sums = {sums.mean_use + use.gpu / 100.0, std::max(sums.peak_use, use.gpu / 100.0),
                sums.mean_memory_bytes + memory.used, std::max<std::uint64_t>(sums.peak_memory_bytes, memory.used)};
      }
      goes_on = !stopped.wait_for(lock, kInterval, [&] { return is_stopped; });
    }
  }

  std::mutex mutex;  // Guards all members, and is not held in a call of NVML.
  std::condition_variable stopped;
  bool is_stopped = false;
  LooseThreads thread;
  std::uint64_t answers = 0;
  /// With sums in place of the means.
  GpuStats sums;
};

GpuWatch::GpuWatch() : state_(std::make_shared<State>()) {}

GpuWatch::~GpuWatch() { stop({}); }

void GpuWatch::start() {
  const std::lock_guard lock(state_->mutex);
  if (state_->is_stopped || state_->thread.size() != 0 || nvml() == nullptr) return;
  const char* const listed = std::getenv("CUDA_VISIBLE_DEVICES");
  state_->thread.start("dlfeed-gpu", [state = state_, rank = current_ranks().local_rank,
                                      visible = listed != nullptr ? std::optional<std::string>(listed) : std::nullopt] {
    state->watch(device_for(rank, visible));
  });
}

void GpuWatch::stop(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(state_->mutex);
  state_->is_stopped = true;
  state_->stopped.notify_all();
  LooseThreads leaving = std::move(state_->thread);
  lock.unlock();
  leaving.dismiss(deadline);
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
