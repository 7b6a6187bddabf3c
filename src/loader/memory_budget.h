#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace dlfeed::detail {

/// How much a loader works on at once, where samples are large. The same number of bytes is allowed for the workers'
/// scratch memory, and for the batches that `prefetch` has by default. It never changes what a batch holds.
class MemoryBudget {
 public:
  /// Scratch memory up to this size is a worker's overhead. It is kept whatever the budget, and is not reported.
  static constexpr std::size_t kSmallScratch = std::size_t{4} << 20;
  /// Whatever the sizes, so many workers may work, and so many batches may be prefetched.
  static constexpr std::size_t kFewestWorkers = 2;
  static constexpr std::size_t kFewestBatches = 3;

  struct Options {
    std::uint64_t rank_memory;
    std::size_t workers;
    std::size_t prefetch;
    /// A prefetch that the user has chosen stands.
    bool is_default_prefetch;
  };

  explicit MemoryBudget(const Options& options) : options_(options), bytes_(options.rank_memory / 32) {}

  std::size_t batches(std::size_t batch_bytes) const {
    return options_.is_default_prefetch ? as_many_as_fit(batch_bytes, kFewestBatches, options_.prefetch)
                                        : options_.prefetch;
  }

  /// Workers beyond the rows in preparation would only take turns, and each keep its scratch memory.
  std::size_t workers(std::size_t scratch_bytes, std::size_t rows_in_preparation) const {
    if (scratch_bytes <= kSmallScratch) return options_.workers;
    return std::min(as_many_as_fit(scratch_bytes, kFewestWorkers, options_.workers), rows_in_preparation);
  }

 private:
  std::size_t as_many_as_fit(std::size_t bytes_each, std::size_t fewest, std::size_t most) const {
    return std::min(std::max<std::size_t>(bytes_ / std::max<std::size_t>(bytes_each, 1), fewest), most);
  }

  Options options_;
  std::uint64_t bytes_;
};

}  // namespace dlfeed::detail
