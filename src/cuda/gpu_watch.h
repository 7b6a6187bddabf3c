#pragma once

#include <memory>
#include <optional>

#include "core/threads.h"
#include "dlfeed/stats.h"

namespace dlfeed::cuda {

/// Asks NVML about this rank's GPU, on a thread of its own, because an answer can take milliseconds. Without the
/// library it starts no thread. NVML makes no context on the GPU.
class GpuWatch {
 public:
  GpuWatch();
  ~GpuWatch();
  GpuWatch(const GpuWatch&) = delete;
  GpuWatch& operator=(const GpuWatch&) = delete;

  /// Starts the thread. It does nothing the second time, or after `stop`. All calls are safe from any thread.
  void start();
  void stop(std::chrono::steady_clock::time_point deadline);
  /// The figures so far. Empty before NVML's first answer.
  std::optional<GpuStats> read() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace dlfeed::cuda
