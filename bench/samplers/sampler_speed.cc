// One line of JSON about DistributedSampler on one rank: sampler-speed SAMPLES RANKS

#include <malloc.h>

#include <array>
#include <chrono>
#include <cstdio>

#include "dlfeed/dlfeed.h"

namespace {

using Clock = std::chrono::steady_clock;

double since(Clock::time_point start) { return dlfeed::Seconds(Clock::now() - start).count(); }

std::size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw dlfeed::ArgumentError("usage: sampler-speed SAMPLES RANKS");
  const std::uint64_t ranks = std::stoull(argv[2]);
  const std::size_t heap_before = heap_bytes();
  const Clock::time_point start = Clock::now();
  dlfeed::DistributedSampler sampler(std::stoull(argv[1]), {.rank = ranks - 1, .world_size = ranks});
  std::unique_ptr<dlfeed::Order> order = sampler.next_pass();
  std::uint64_t sum = order->index(0);
  const double first = since(start);
  const std::size_t bytes = heap_bytes() - heap_before;

  const Clock::time_point steady_start = Clock::now();
  std::array<std::uint64_t, 256> indices{};
  std::uint64_t total = 0;
  for (; since(steady_start) < 1; order = sampler.next_pass()) {
    for (std::uint64_t place = 0; place < order->size(); place += indices.size()) {
      total += order->read(place, indices);
      sum += indices[0];
    }
  }
  std::printf(R"({"first_index_seconds": %g, "bytes": %zu, "indices_per_second": %g, "sum": %lu})"
              "\n",
              first, bytes, static_cast<double>(total) / since(steady_start), sum);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
