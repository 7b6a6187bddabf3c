#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dlfeed/batch.h"
#include "dlfeed/stats.h"
#include "loader/column.h"
#include "loader/pipeline_config.h"
#include "samplers/batch_schedule.h"

namespace dlfeed::detail {

/// So many bad samples in a row mean that something else is wrong, and skipping them would hide it.
inline constexpr std::uint64_t kMostBadInARow = 100;

/// The error for `count` bad samples in a row. `example` is the message of one.
std::exception_ptr too_many_bad(std::uint64_t count, const std::string& example);

/// The counts, warnings and error of some rows of a batch. They reach the trainer with that batch, and are dropped if
/// it is cancelled.
struct BatchStatus {
  /// Merges `other` into this. Of two errors, the one that is not kept is left in `other`.
  void add(BatchStatus& other);
  /// Keeps the error of the lowest row, so that timing does not choose among them.
  void fail_at(std::size_t row, std::exception_ptr cause);

  std::uint64_t bytes_read = 0;
  JpegStats jpeg;
  /// The scratch memory of the worker that made the rows. `add` does not sum it.
  std::size_t scratch_bytes = 0;
  /// Each warning of the steps, and the first row that gave it.
  std::map<std::string, std::size_t> warnings;
  /// The error message of each row whose bad sample was replaced.
  std::map<std::size_t, std::string> skipped;
  std::exception_ptr error;
  std::size_t error_row = 0;
};

struct BatchReads;

/// A batch from when it is queued until it is delivered.
struct PendingBatch {
  /// Finalizes the columns, and returns true if this call completed them, so that the batch transforms must run. Errors
  /// go into `status`. Without a pool it stops at a column that needs more memory.
  bool finalize_columns(const PipelineConfig& config, Pool* pool);
  /// Runs the batch steps, and returns any fault. Different stripes may be mixed at the same time.
  BatchStatus mix(const PipelineConfig& config, Stripe stripe, Scratch& scratch) const;
  /// Finalizes the columns and runs the batch transforms on the trainer's thread, if the workers could not.
  void finalize(const PipelineConfig& config, Pool& pool, Scratch& scratch);

  /// Runs the user's collate function, on the worker that finished the batch. Errors go into `status`.
  void collate(const PipelineConfig& config);

  /// Makes `batch`, or puts a fault in the status. On the trainer's thread, after `finalize`.
  void assemble(const PipelineConfig& config, Pool& pool);

  /// Set before the batch is queued. A row's worker changes it only to replace a bad sample.
  std::vector<samplers::Row> rows;
  /// A hash of the seeds, the epoch and the pass, which seeds the random draws.
  std::uint64_t draw_key = 0;
  /// Where a resume starts once this batch has been delivered.
  samplers::Position position_after;
  /// This batch's entry in the read-ahead, or null if the loader has none.
  std::shared_ptr<BatchReads> batch_reads;

  /// The work queue's mutex guards the members from here on, until the batch is complete. A row of the columns belongs
  /// to the worker whose task it is.
  std::vector<Column> columns;
  /// Where the pipeline has a collate function: its input for each row, and then its result.
  std::vector<std::any> objects;
  std::any collated;
  std::optional<Batch> batch;
  BatchStatus status;
  std::size_t rows_assigned = 0;
  std::size_t rows_done = 0;
  /// The number of stripes to mix. It is 0 until all rows are done.
  std::size_t stripes = 0;
  std::size_t stripes_assigned = 0;
  std::size_t stripes_done = 0;
  bool has_columns = false;
  bool has_memory = false;
  bool complete = false;

  std::atomic<bool> cancelled = false;
};

}  // namespace dlfeed::detail
