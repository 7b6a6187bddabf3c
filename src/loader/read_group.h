#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "io/planned_reads.h"
#include "loader/buffer_pool.h"
#include "loader/pipeline_config.h"
#include "loader/scheduled_batch.h"

namespace dlfeed::detail {

struct ReadGroup;
using ReadGroupPtr = std::shared_ptr<ReadGroup>;

/// Samples that are located together, so that neighbours in the file share a read: some rows of a batch, or one block
/// of the dataset. ReadAhead's mutex guards it.
struct ReadGroup {
  /// What is kept for each planned read.
  struct Slot {
    BufferPool::Buffer buffer{};
    /// For a read that takes no thread. It can be finished once its start has returned and its bytes have come.
    int events_left = 2;
    TimePoint start{};
  };

  ReadGroup(std::shared_ptr<const PipelineConfig> owner, std::shared_ptr<BufferPool> memory, std::uint64_t first,
            std::uint64_t last)
      : config(std::move(owner)), pool(std::move(memory)), begin(first), end(last), rows_left(last - first) {}
  ~ReadGroup() { give_back_buffers(); }
  ReadGroup(const ReadGroup&) = delete;
  ReadGroup& operator=(const ReadGroup&) = delete;

  /// It first cancels the reads that are under way.
  void give_back_buffers() {
    for (PlannedReads::Read& read : planned.reads()) read.pending.reset();
    for (Slot& slot : slots) pool->give_back(std::move(slot.buffer));
  }

  bool is_ready() const {
    return reads_left == 0 && std::ranges::all_of(blocks, [](const ReadGroupPtr& block) { return block->is_ready(); });
  }
  const PlannedReads& reads_of(std::size_t row) const {
    return blocks.empty() ? planned : blocks[row - begin]->planned;
  }

  /// It keeps the files alive.
  const std::shared_ptr<const PipelineConfig> config;
  const std::shared_ptr<BufferPool> pool;
  /// Rows of the batch, or for a block indices of the dataset.
  const std::uint64_t begin;
  const std::uint64_t end;
  bool is_block = false;
  PlannedReads planned;
  std::vector<Slot> slots;
  /// For rows that have no reads of their own: each one's block.
  std::vector<ReadGroupPtr> blocks;
  /// Reads that have not finished. Locating the samples counts as one.
  std::size_t reads_left = 1;
  std::size_t rows_left;
  /// How much of the read-ahead window it takes. An estimate until its reads are done.
  std::uint64_t bytes = 0;
  bool is_released = false;
};

/// The reads of one batch. ReadAhead's mutex guards it.
struct BatchReads {
  /// A copy, because a worker changes the row of a bad sample.
  ScheduledBatch batch;
  /// Rows before this one have a ReadGroup, or will get none.
  std::size_t planned = 0;
  /// Workers are reading the rows before this themselves. It is set without the lock.
  std::atomic<std::size_t> begun = 0;
  std::vector<ReadGroupPtr> groups;
  bool is_dropped = false;
};

}  // namespace dlfeed::detail
