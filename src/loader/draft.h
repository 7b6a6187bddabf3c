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
#include "loader/recipe.h"
#include "samplers/schedule.h"

namespace dlfeed::detail {

/// So many bad samples in a row mean that something else is wrong, and skipping them would hide it.
inline constexpr std::uint64_t kMostBadInARow = 100;

/// The error for `count` bad samples in a row. `example` is the message of one.
std::exception_ptr too_many_bad(std::uint64_t count, const std::string& example);

/// What happened in some rows of a batch. It reaches the trainer with that batch, or never.
struct Tally {
  /// Leaves in `other` the error that is not kept, if any.
  void add(Tally& other);
  /// Keeps the error of the lowest row, so that timing does not choose among them.
  void fail_at(std::size_t row, std::exception_ptr cause);

  std::uint64_t bytes_read = 0;
  JpegStats jpeg;
  /// Of the worker that made the rows. It is not added up.
  std::size_t scratch_bytes = 0;
  /// Each warning of the steps, and the first row that gave it.
  std::map<std::string, std::size_t> warnings;
  /// For each row that got a filler, why.
  std::map<std::size_t, std::string> skipped;
  std::exception_ptr error;
  std::size_t error_row = 0;
};

struct Errand;

/// A batch in the making.
struct Draft {
  /// Returns whether this call has finished the columns, which the batch steps must then mix. Any fault goes into the
  /// tally. Without a pool it stops at a column that needs memory.
  bool settle_columns(const Recipe& recipe, Pool* pool);
  /// Runs the batch steps, and returns any fault. Different stripes may be mixed at the same time.
  Tally mix(const Recipe& recipe, Stripe stripe, Scratch& scratch) const;
  /// Does both, if the workers could not.
  void settle(const Recipe& recipe, Pool& pool, Scratch& scratch);

  /// On the worker that has finished the batch. Any fault goes into the tally.
  void collate(const Recipe& recipe);

  /// Makes `batch`, or puts a fault in the tally. On the trainer's thread, after `settle`.
  void assemble(const Recipe& recipe, Pool& pool);

  /// Set before the draft is queued. A row's worker puts a filler in it, if it has to.
  std::vector<samplers::Row> rows;
  /// Stands for the seeds, the epoch and the pass.
  std::uint64_t draw_key = 0;
  /// Where a resume starts once this batch has been delivered.
  samplers::Position position_after;
  /// Null where nothing reads ahead.
  std::shared_ptr<Errand> errand;

  /// The work queue's mutex guards these, until the draft is complete. Rows of the columns belong to who claimed them.
  std::vector<Column> columns;
  /// One for each row where the recipe collates, and then what it has made of them.
  std::vector<std::any> objects;
  std::any collated;
  std::optional<Batch> batch;
  Tally tally;
  std::size_t rows_claimed = 0;
  std::size_t rows_done = 0;
  /// There are none until the rows are done.
  std::size_t stripes = 0;
  std::size_t stripes_claimed = 0;
  std::size_t stripes_done = 0;
  bool has_columns = false;
  bool has_memory = false;
  bool complete = false;

  std::atomic<bool> cancelled = false;
};

}  // namespace dlfeed::detail
