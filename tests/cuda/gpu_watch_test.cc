#include <cmath>
#include <thread>

#include "tests/cuda/fake_driver.h"
#include "tests/cuda/fake_nvml.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/environment.h"

using namespace dlfeed;

namespace {

/// Puts the driver in one state while it lives.
class DriverState {
 public:
  explicit DriverState(bool is_initialised) { fake::set_initialised(is_initialised); }
  ~DriverState() { fake::set_initialised(was_initialised_); }
  DriverState(const DriverState&) = delete;
  DriverState& operator=(const DriverState&) = delete;

 private:
  bool was_initialised_ = fake::is_initialised();
};

/// Those of a loader that has run until NVML has told the use of its GPU so many times.
GpuStats stats_after(unsigned answers) {
  fake_nvml::answers = 0;
  const auto dataset = std::make_shared<Numbers>(10);
  Loader loader(dataset, {.sampler = std::make_shared<DistributedSampler>(dataset), .num_workers = 1});
  CHECK(!loader.stats().gpu);
  loader.iterate().next();
  while (!loader.stats().gpu || fake_nvml::answers < answers) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  loader.close();
  return loader.stats().gpu.value();
}

Environment second_rank_that_sees(const char* visible) {
  return {{"CUDA_VISIBLE_DEVICES", visible},
          {"RANK", "1"},
          {"WORLD_SIZE", "2"},
          {"LOCAL_RANK", "1"},
          {"LOCAL_WORLD_SIZE", "2"}};
}

}  // namespace

TEST_CASE("stats have the use and the memory of this rank's GPU") {
  const auto [visible, gigabytes] = GENERATE(table<const char*, std::uint64_t>(
      {{"0,2", 3}, {"1,GPU-33333333-3333-3333-3333-333333333333", 4}, {"GPU-00,GPU-22", 3}, {"0", 1}}));
  const Environment environment = second_rank_that_sees(visible);
  const DriverState unused(false);

  const GpuStats gpu = stats_after(2);
  const unsigned answers = fake_nvml::answers;
  const unsigned high = answers / 2;
  CHECK(std::abs(gpu.mean_use - (0.8 * high + 0.2 * (answers - high)) / answers) < 1e-9);
  CHECK(gpu.peak_use == 0.8);
  CHECK(gpu.mean_memory_bytes == gigabytes * 1'000'000'000);
  CHECK(gpu.peak_memory_bytes == gpu.mean_memory_bytes);
  CHECK(!fake::is_initialised());
}

TEST_CASE("once CUDA is in use its GPU is watched, though NVML numbers it otherwise") {
  const Environment environment = second_rank_that_sees("0,2");
  const DriverState in_use(true);
  CHECK(stats_after(1).peak_memory_bytes == 2'000'000'000);

  CUdevice device = 0;
  CUcontext context = nullptr;
  REQUIRE(cuDeviceGet(&device, 0) == CUDA_SUCCESS);
  REQUIRE(cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS);
  cuCtxPushCurrent(context);
  CHECK(stats_after(1).peak_memory_bytes == 4'000'000'000);
  cuCtxPopCurrent(&context);
  cuDevicePrimaryCtxRelease(device);
}

TEST_CASE("a MIG instance has its memory, and no use") {
  const Environment environment = second_rank_that_sees("MIG-44444444-4444-4444-4444-444444444444");
  const DriverState unused(false);
  const GpuStats gpu = stats_after(0);
  CHECK(gpu.peak_memory_bytes == 5'000'000'000);
  CHECK(std::isnan(gpu.mean_use));
}
