#include "python/src/stats.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

namespace dlfeed::python {
namespace {

namespace nb = nanobind;

nb::dict dict_of(const StageSeconds& seconds) {
  nb::dict result;
  result["storage"] = seconds.storage;
  result["reading"] = seconds.reading;
  result["steps"] = seconds.steps;
  result["callables"] = seconds.callables;
  result["gil"] = seconds.gil;
  result["idle"] = seconds.idle;
  return result;
}

nb::dict dict_of(const CacheStats& cache) {
  nb::dict result;
  result["hit_bytes"] = cache.hit_bytes;
  result["missed_bytes"] = cache.missed_bytes;
  return result;
}

nb::dict dict_of(const RequestStats& requests) {
  nb::dict result;
  result["count"] = requests.count;
  result["per_second"] = requests.per_second;
  result["bytes"] = requests.bytes;
  result["retries"] = requests.retries;
  result["throttled"] = requests.throttled;
  result["hedges"] = requests.hedges;
  result["advised_cache_size"] = requests.advised_cache_size;
  result["advised_block_size"] = requests.advised_block_size;
  result["advice"] = requests.advice;
  return result;
}

nb::dict dict_of(const JpegStats& jpeg) {
  nb::dict result;
  result["indexed"] = jpeg.indexed;
  result["remembered"] = jpeg.remembered;
  result["scanned"] = jpeg.scanned;
  result["libjpeg"] = jpeg.libjpeg;
  return result;
}

nb::dict dict_of(const SlowImageStats& slow) {
  nb::dict result;
  result["count"] = slow.count;
  result["seconds"] = slow.seconds;
  result["share"] = slow.share;
  result["repack_gain"] = slow.repack_gain;
  return result;
}

nb::dict dict_of(const MemoryStats& memory) {
  nb::dict result;
  result["batch_bytes"] = memory.batch_bytes;
  result["scratch_bytes"] = memory.scratch_bytes;
  result["read_ahead_bytes"] = memory.read_ahead_bytes;
  result["chunk_cache_bytes"] = memory.chunk_cache_bytes;
  return result;
}

nb::dict dict_of(const GpuStats& gpu) {
  nb::dict result;
  result["mean_use"] = gpu.mean_use;
  result["peak_use"] = gpu.peak_use;
  result["mean_memory_bytes"] = gpu.mean_memory_bytes;
  result["peak_memory_bytes"] = gpu.peak_memory_bytes;
  return result;
}

}  // namespace

nb::dict to_python(const Stats& stats) {
  nb::dict result;
  result["samples"] = stats.samples;
  result["batches"] = stats.batches;
  result["skipped"] = stats.skipped;
  result["bytes_read"] = stats.bytes_read;
  result["samples_per_second"] = stats.samples_per_second;
  result["wait_fraction"] = stats.wait_fraction;
  result["seconds"] = dict_of(stats.seconds);
  result["samples_made"] = stats.samples_made;
  result["samples_fetched"] = stats.samples_fetched;
  result["bottleneck"] = name_of(stats.bottleneck);
  result["num_workers"] = stats.num_workers;
  result["io_depth"] = stats.io_depth;
  result["pinned"] = stats.pinned;
  result["memory_bytes"] = stats.memory_bytes;
  result["memory"] = dict_of(stats.memory);
  result["prefetch"] = stats.prefetch;
  result["active_workers"] = stats.active_workers;
  result["cache"] = stats.cache ? nb::object(dict_of(*stats.cache)) : nb::none();
  result["requests"] = stats.requests ? nb::object(dict_of(*stats.requests)) : nb::none();
  result["jpeg"] = dict_of(stats.jpeg);
  result["slow_images"] = dict_of(stats.slow_images);
  result["gpu"] = stats.gpu ? nb::object(dict_of(*stats.gpu)) : nb::none();
  return result;
}

}  // namespace dlfeed::python
