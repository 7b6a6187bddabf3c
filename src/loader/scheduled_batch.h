#pragma once

#include <memory>
#include <vector>

#include "dlfeed/random.h"
#include "samplers/batch_schedule.h"

namespace dlfeed::detail {

struct BatchReads;

/// What is settled about a batch as soon as the sampler has given its rows.
struct ScheduledBatch {
  std::uint64_t epoch() const { return position_after.order_key.epoch; }
  /// A row's `ReadContext::seed`. `Rng` hashes it, so it only has to differ from row to row.
  std::uint64_t read_seed(std::size_t row) const { return draw_key + rows[row].place * 0x9e3779b97f4a7c15; }
  /// The generator of one row's draws for one purpose, such as `kMapDrawKey`.
  Rng rng(std::size_t row, std::uint64_t purpose) const { return {draw_key, rows[row].place, purpose}; }

  std::vector<samplers::Row> rows{};
  /// A hash of the seeds, the epoch and the pass, which seeds all random draws.
  std::uint64_t draw_key = 0;
  /// Where a resume starts once this batch has been delivered.
  samplers::Position position_after{};
  /// This batch's entry in the read-ahead, or null if the loader has none.
  std::shared_ptr<BatchReads> reads{};
};

}  // namespace dlfeed::detail
