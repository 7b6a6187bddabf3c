#include <cerrno>
#include <cstring>

#include "loader/depth_control.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/files.h"

using namespace dlfeed;

namespace {

constexpr std::uint64_t kSamples = 300;

DatasetPtr write_dataset(const std::filesystem::path& path, const OpenOptions& options) {
  Writer writer(path);
  for (std::uint64_t i = 0; i < kSamples; ++i) {
    const std::vector<std::uint64_t> row(1000, i);
    writer.write({{"x", Value::array(std::span(row), {1000})}});
  }
  writer.commit();
  return open(path, options);
}

bool is_right(const Batch& batch) {
  const auto x = batch["x"].as<std::uint64_t>();
  const auto index = batch["_index"].as<std::int64_t>();
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (x[i] != static_cast<std::uint64_t>(index[i / 1000])) return false;
  }
  return true;
}

/// The depth after many periods on storage that takes `latency` for a read, and can do `most_reads` a second.
std::vector<std::size_t> depths_on(double latency, double most_reads, double demand) {
  detail::DepthControl control;
  control.start(latency, demand);
  std::vector<std::size_t> depths;
  for (int period = 0; period < 100; ++period) {
    const auto depth = static_cast<double>(control.depth());
    const double rate = std::min({depth / latency, most_reads, demand});
    control.update(rate == demand ? latency : depth / rate, rate < demand);
    depths.push_back(control.depth());
  }
  std::ranges::sort(depths);
  return depths;
}

}  // namespace

TEST_CASE("batches are right while reading ahead starts, rests, fails and is thrown away") {
  const TemporaryFolder folder;
  const bool has_cache = GENERATE(false, true);
  const DatasetPtr dataset =
      write_dataset(folder / GENERATE("data.lmdb", "data.h5"),
                    has_cache ? OpenOptions{.cache_dir = folder / "cache", .cache_size = 1'000'000} : OpenOptions());
  std::strcpy(faults.prefix.data(), (folder / "data").c_str());
  faults.code = EIO;
  faults.most_in_flight = 0;
  faults.is_on = 1;
  Rng rng{has_cache};
  for (const std::size_t workers : {0, 1, 5}) {
    Loader loader(dataset, {.batch_size = 1 + rng.below(20),
                            .shuffle = true,
                            .fields = {"x", "_index"},
                            .num_workers = workers,
                            .io_depth = 12});
    for (std::uint64_t epoch = 0; epoch < 6; ++epoch) {
      faults.delay_microseconds = epoch % 3 == 2 ? 0 : 500;
      faults.failures = 2;
      if (rng.chance(0.3)) loader.set_epoch(rng.below(9));
      for (const Batch& batch : loader) {
        REQUIRE(is_right(batch));
        if (rng.chance(0.02)) break;
      }
    }
  }
  faults.is_on = 0;
  CHECK(faults.most_in_flight > 6);
}

TEST_CASE("the depth covers the latency") {
  // 5,000 reads a second of 30 ms each are 150 in flight.
  CHECK(depths_on(0.030, 1e9, 5000)[10] >= 150);
  CHECK(depths_on(0.0002, 1e9, 2000).back() == 4);
}

TEST_CASE("the depth does not run away where the bandwidth is the limit") {
  const std::vector<std::size_t> depths = depths_on(0.004, 500, 2000);
  CHECK(depths[90] == 16);
  CHECK(depths.back() == 32);
}

TEST_CASE("reading ahead that wakes again starts from the depth that it had reached") {
  detail::DepthControl control;
  control.start(1, 1000);
  control.update(1, true);
  REQUIRE(control.depth() == 128);
  control.start(1, 1000);
  CHECK(control.depth() == 128);
}
