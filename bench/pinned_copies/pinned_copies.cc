// Pinned against pageable batches on a real GPU: the speed of a copy, and how much of it hides behind a kernel.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <vector>

#include "dlfeed/allocator.h"
#include "tests/cuda/gpu.h"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr std::size_t kBatchBytes = std::size_t{256} * 3 * 224 * 224 * sizeof(float);
constexpr auto kKernelTime = 20ms;
constexpr int kRounds = 21;

/// Of each round, in milliseconds.
struct Times {
  std::vector<double> copy;
  std::vector<double> trainer_blocked;
  std::vector<double> copy_beside_kernel;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

class Trial {
 public:
  void run(const std::byte* batch, Times& times) const {
    const Clock::time_point start = Clock::now();
    Gpu::queue_copy({batch, kBatchBytes}, on_gpu_, copies_);
    times.trainer_blocked.push_back(since(start));
    GPU_CALL(cuStreamSynchronize, copies_);
    times.copy.push_back(since(start));

    // As a trainer does it: queue the next batch's copy, then this batch's step.
    const Clock::time_point second_start = Clock::now();
    Gpu::queue_copy({batch, kBatchBytes}, on_gpu_, copies_);
    gpu_.queue_kernel(kKernelTime, kernels_);
    GPU_CALL(cuStreamSynchronize, copies_);
    GPU_CALL(cuStreamSynchronize, kernels_);
    times.copy_beside_kernel.push_back(since(second_start));
  }

 private:
  static double since(Clock::time_point start) { return Milliseconds(Clock::now() - start).count(); }

  Gpu gpu_;
  CUstream copies_ = Gpu::make_stream();
  CUstream kernels_ = Gpu::make_stream();
  CUdeviceptr on_gpu_ = Gpu::allocate(kBatchBytes);
};

}  // namespace

int main() try {
  if (!Gpu::exists()) {
    std::puts("There is no GPU, so there is nothing to measure.");
    return 0;
  }
  const Trial trial;
  const std::array batches = {dlfeed::plain_allocator()->allocate({kBatchBytes}),
                              dlfeed::pinned_allocator()->allocate({kBatchBytes})};
  std::array<Times, 2> times;
  for (const auto& batch : batches) std::memset(batch.get(), 1, kBatchBytes);
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t i = 0; i < batches.size(); ++i) trial.run(batches[i].get(), times[i]);
  }

  std::printf("A batch of %zu MB; medians of %d alternating rounds.\n%-9s %8s %18s %28s\n", kBatchBytes / 1'000'000,
              kRounds, "", "GB/s", "trainer blocked ms", "added to a 20 ms kernel, ms");
  for (std::size_t i = 0; i < times.size(); ++i) {
    std::printf("%-9s %8.1f %18.2f %28.2f\n", i == 0 ? "pageable" : "pinned", kBatchBytes / median(times[i].copy) / 1e6,
                median(times[i].trainer_blocked),
                median(times[i].copy_beside_kernel) - Milliseconds(kKernelTime).count());
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
