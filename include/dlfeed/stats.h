#pragma once

#include <cstddef>
#include <cstdint>

namespace dlfeed {

/// Counts cover the batches delivered since the loader was made, not those prefetched.
struct Stats {
  /// Rows, fillers among them.
  std::uint64_t samples = 0;
  std::uint64_t batches = 0;
  /// Rows in which a filler stands for a bad sample.
  std::uint64_t skipped = 0;
  std::uint64_t bytes_read = 0;
  /// These two cover the time inside iterations, from the first `next` to the latest.
  double samples_per_second = 0;
  /// The share of that time for which the trainer waited for data.
  double wait_fraction = 0;
  std::size_t num_workers = 0;
  /// False where `pin_memory` found no GPU.
  bool pinned = false;
  /// Batch memory now: in preparation, held by the trainer, or spare.
  std::size_t memory_bytes = 0;
};

}  // namespace dlfeed
