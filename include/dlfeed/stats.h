#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)

namespace dlfeed {

/// The time of all workers together, from their start. It adds up to their number times the time that has passed.
struct StageSeconds {
  /// Waiting for bytes that the page cache did not have.
  double storage = 0;
  /// Copying stored bytes, checking them and decompressing them.
  double reading = 0;
  /// Decoding images, the steps in C++, and filling the batch.
  double steps = 0;
  /// Inside Python's steps and maps.
  double callables = 0;
  /// Waiting for the GIL, to call those.
  double gil = 0;
  /// With nothing to do, because all batches in preparation are ready.
  double idle = 0;

  double busy() const { return storage + reading + steps + callables + gil; }
};

enum class Bottleneck : std::uint8_t { kTrainer, kCpu, kStorage };

/// "trainer", "cpu" or "storage".
std::string_view name_of(Bottleneck bottleneck);

/// The local cache's hits and misses, including those of the read-ahead.
struct CacheStats {
  std::uint64_t hit_bytes = 0;
  std::uint64_t missed_bytes = 0;
};

/// Requests to a remote store, including those of the read-ahead.
struct RequestCounts {
  /// All that were sent, among them the retries and the hedges.
  std::uint64_t count = 0;
  /// The bytes of the answers.
  std::uint64_t bytes = 0;
  std::uint64_t retries = 0;
  /// Answers that asked for fewer requests: 429 and 503.
  std::uint64_t throttled = 0;
  /// Requests that were sent a second time because the first was slow.
  std::uint64_t hedges = 0;

  RequestCounts& operator+=(const RequestCounts& more) {
    return *this = {count + more.count, bytes + more.bytes, retries + more.retries, throttled + more.throttled,
                    hedges + more.hedges};
  }
};

struct RequestStats : RequestCounts {
  /// Over the time that `Stats::samples_per_second` covers.
  double per_second = 0;
  /// Set where a local cache would pay: the bytes that it would take.
  std::optional<std::uint64_t> advised_cache_size{};
  /// Set where BlockSampler would pay: its `block_size`.
  std::optional<std::uint64_t> advised_block_size{};
  /// Those two in words, or empty.
  std::string advice{};
};

/// How many JPEGs were decoded in each way, from the fastest to the slowest.
struct JpegStats {
  /// With the seek index that is stored beside them.
  std::uint64_t indexed = 0;
  /// With row starts from an earlier scan.
  std::uint64_t remembered = 0;
  /// After a scan of the whole file.
  std::uint64_t scanned = 0;
  /// Files that our own decoder declines, and all where it is off.
  std::uint64_t libjpeg = 0;

  JpegStats& operator+=(const JpegStats& more) {
    return *this = {indexed + more.indexed, remembered + more.remembered, scanned + more.scanned,
                    libjpeg + more.libjpeg};
  }
};

/// Images of the kinds that `dl-convert --repack` makes several times as fast: progressive and arithmetic JPEGs, PNG,
/// WebP, AVIF, TIFF and GIF.
struct SlowImageStats {
  std::uint64_t count = 0;
  /// The time in their decoders, and that as a share of the workers' busy time.
  double seconds = 0;
  double share = 0;
  /// By about what factor the workers would be faster if those images took a third of the time. `dl-tune` measures it.
  double repack_gain = 1;
};

/// This rank's GPU, sampled four times a second. Use is the share of the time, from 0 to 1, for which a kernel ran. It
/// is NaN for a MIG instance, for which NVML does not report it.
struct GpuStats {
  double mean_use = 0;
  double peak_use = 0;
  std::uint64_t mean_memory_bytes = 0;
  std::uint64_t peak_memory_bytes = 0;
};

/// The memory that a loader holds now.
struct MemoryStats {
  /// Batches in preparation, held by the trainer, or spare; and rows that wait outside their batch.
  std::size_t batch_bytes = 0;
  /// What workers read and decode into, for those that hold more than 4 MiB.
  std::size_t scratch_bytes = 0;
  std::size_t read_ahead_bytes = 0;
  /// The chunk cache belongs to the whole process, and all datasets share it.
  std::size_t chunk_cache_bytes = 0;
};

/// Counts cover the batches delivered since the loader was made, not those prefetched.
struct Stats {
  /// The rows delivered, including fillers.
  std::uint64_t samples = 0;
  std::uint64_t batches = 0;
  /// Rows in which a filler stands for a bad sample, or for one that was rejected with `Skip`.
  std::uint64_t skipped = 0;
  std::uint64_t bytes_read = 0;
  /// `samples_per_second` and `wait_fraction` cover the time inside iterations, from the first `next` to the latest.
  double samples_per_second = 0;
  /// The share of the time for which the trainer waited for data.
  double wait_fraction = 0;
  std::size_t num_workers = 0;
  /// False where `pin_memory` found no GPU.
  bool pinned = false;
  /// The loader's own memory now: all of `memory` but the chunk cache.
  std::size_t memory_bytes = 0;
  StageSeconds seconds{};
  /// The rows that `seconds` covers, prefetched ones among them.
  std::uint64_t samples_made = 0;
  /// The rows whose bytes have come from the storage, which may be more than `samples_made`.
  std::uint64_t samples_fetched = 0;
  /// The trainer, unless it waits a tenth of the time or more. Then the storage, if workers wait for that a fifth of
  /// their busy time.
  Bottleneck bottleneck = Bottleneck::kTrainer;
  /// Reads that may be in flight now. It is 0 while the data comes from the page cache.
  std::size_t io_depth = 0;
  /// Empty until something is read through a cache.
  std::optional<CacheStats> cache{};
  /// Empty where there is no NVIDIA driver.
  std::optional<GpuStats> gpu{};
  JpegStats jpeg{};
  MemoryStats memory{};
  /// The batches that are prefetched now, and the workers that may work. Large samples lower them.
  std::size_t prefetch = 0;
  std::size_t active_workers = 0;
  /// Empty until a request has gone to a remote store.
  std::optional<RequestStats> requests{};
  SlowImageStats slow_images{};
};

}  // namespace dlfeed

#pragma GCC visibility pop
