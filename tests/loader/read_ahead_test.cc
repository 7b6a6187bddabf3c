#include <numeric>

#include "loader/depth_control.h"
#include "tests/support/catch.h"
#include "tests/support/simulation.h"

using namespace dlfeed;
using namespace std::chrono_literals;

namespace {

bool is_right(const Batch& batch) {
  const auto x = batch["x"].as<std::uint64_t>();
  const auto index = batch["_index"].as<std::int64_t>();
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (x[i] != static_cast<std::uint64_t>(index[i / kNumbersInRow])) return false;
  }
  return true;
}

/// A user's dataset, in which each byte of a file is a sample.
class BytesOfFile : public Dataset {
 public:
  explicit BytesOfFile(FilePtr file) : file_(std::move(file)) {}

  std::uint64_t size() const override { return file_->size(); }
  const Schema& schema() const override { return schema_; }
  void read(ReadContext& context) const override {
    context.values[0] = Value::array(DType::kUInt8, {}, file_->read({context.index, 1}, context.scratch, context.io));
  }
  void locate(ReadContext& context, ReadRequests& requests) const override { requests.add(*file_, {context.index, 1}); }

 private:
  FilePtr file_;
  Schema schema_{.fields = {{.name = "x"}}};
};

/// Loads 600 bytes in a shuffled order, from a store that takes 10 ms for a read. Returns the number of reads
/// during the last epoch.
auto load_bytes(MemoryFileSystem& store, const SimulatedClock& clock, int epochs = 1) {
  std::string content(600, '\0');
  std::iota(content.begin(), content.end(), '\0');
  store.add("bytes", content);
  store.latency = 10ms;
  SimulatedLoader loader(std::make_shared<BytesOfFile>(store.open("bytes")),
                         {.batch_size = 8, .shuffle = true, .fields = {"x", "_index"}, .num_workers = 1}, clock);
  auto reads_before = store.reads.load();
  for (int epoch = 0; epoch < epochs; ++epoch) {
    reads_before = store.reads;
    loader.for_each_batch([](const Batch& batch) {
      for (std::size_t row = 0; row < 8; ++row)
        REQUIRE(batch["x"].as<std::uint8_t>()[row] == batch["_index"].as<std::int64_t>()[row] % 256);
    });
  }
  return store.reads - reads_before;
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
  const auto store = std::make_shared<MemoryFileSystem>();
  const DatasetPtr dataset =
      open_rows(store, GENERATE("data.lmdb", "data.h5"), 300,
                has_cache ? OpenOptions{.cache_dir = folder / "cache", .cache_size = 1'000'000} : OpenOptions());
  Rng rng{has_cache};
  for (const std::size_t workers : {0, 1, 5}) {
    Loader loader(dataset, {.batch_size = 1 + rng.below(20),
                            .shuffle = true,
                            .fields = {"x", "_index"},
                            .num_workers = workers,
                            .io_depth = 12});
    for (std::uint64_t epoch = 0; epoch < 6; ++epoch) {
      store->latency = epoch % 3 == 2 ? 0us : 500us;
      store->read_failures = 2;
      if (rng.chance(0.3)) loader.set_epoch(rng.below(9));
      for (const Batch& batch : loader) {
        REQUIRE(is_right(batch));
        if (rng.chance(0.02)) break;
      }
    }
  }
  CHECK(store->most_in_flight > 6);
}

TEST_CASE("a user's dataset that locates its bytes is read ahead, as deep as its store allows") {
  const std::size_t most_in_flight = GENERATE(3, 16);
  const SimulatedClock clock;
  MemoryFileSystem store(clock, {.widest_gap = 0, .largest_merged = 1, .most_in_flight = most_in_flight});
  load_bytes(store, clock);
  // The worker's own read may come on top.
  CHECK(store.most_in_flight >= static_cast<int>(most_in_flight));
  CHECK(store.most_in_flight <= static_cast<int>(most_in_flight) + 1);
  // Each byte is read once, and so are a few of the next epoch's.
  CHECK(store.reads < 650);
}

TEST_CASE("reading ahead goes idle once the dataset needs no more reads") {
  struct Remembering : BytesOfFile {
    using BytesOfFile::BytesOfFile;
    void read(ReadContext& context) const override {
      if (context.epoch == 0) return BytesOfFile::read(context);
      context.values[0] = Value::scalar(std::uint8_t{0}, context.scratch);
    }
    void locate(ReadContext& context, ReadRequests& requests) const override {
      if (context.epoch == 0) BytesOfFile::locate(context, requests);
    }
  };
  const SimulatedClock clock;
  MemoryFileSystem store(clock);
  store.add("bytes", std::string(600, '\0'));
  store.latency = 10ms;
  SimulatedLoader loader(std::make_shared<Remembering>(store.open("bytes")),
                         {.batch_size = 2, .shuffle = true, .map = native_work(clock, 1ms), .num_workers = 1}, clock);
  CHECK(loader.for_each_batch().io_depth > 0);
  loader.for_each_batch();
  CHECK(loader.for_each_batch().io_depth == 0);
}

TEST_CASE("reads are merged across the gap that their store names") {
  const SimulatedClock clock;
  MemoryFileSystem store(clock, {.widest_gap = 600});
  // One for each of the 75 batches, and for a few of the next epoch's. The first epoch is left out, because samples are
  // read singly until the read-ahead knows their size, and their number depends on how the threads are scheduled.
  CHECK(load_bytes(store, clock, 2) < 100);
}

TEST_CASE("reads that are quicker than their store's latency do not start the read-ahead") {
  const SimulatedClock clock;
  MemoryFileSystem store(clock, {.latency = 20ms});
  load_bytes(store, clock);
  CHECK(store.most_in_flight == 1);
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
