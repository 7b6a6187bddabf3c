#include <thread>

#include "tests/cuda/fake_nvml.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/environment.h"

using namespace dlfeed;

TEST_CASE("stats have the use and the memory of this rank's GPU") {
  const auto [visible, gigabytes] =
      GENERATE(table<const char*, std::uint64_t>({{"0,2", 3}, {"1,GPU-last", 4}, {"0", 1}}));
  const Environment environment({{"CUDA_VISIBLE_DEVICES", visible},
                                 {"RANK", "1"},
                                 {"WORLD_SIZE", "2"},
                                 {"LOCAL_RANK", "1"},
                                 {"LOCAL_WORLD_SIZE", "2"}});
  fake_nvml::answers = 0;
  const auto dataset = std::make_shared<Numbers>(10);
  Loader loader(dataset, {.sampler = std::make_shared<DistributedSampler>(dataset), .num_workers = 1});
  CHECK(!loader.stats().gpu);
  loader.iterate().next();
  while (fake_nvml::answers < 2) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  loader.close();

  const GpuStats gpu = loader.stats().gpu.value();
  const unsigned answers = fake_nvml::answers;
  const unsigned high = answers / 2;
  CHECK(std::abs(gpu.mean_use - (0.8 * high + 0.2 * (answers - high)) / answers) < 1e-9);
  CHECK(gpu.peak_use == 0.8);
  CHECK(gpu.mean_memory_bytes == gigabytes * 1'000'000'000);
  CHECK(gpu.peak_memory_bytes == gpu.mean_memory_bytes);
}
