#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "loader/pipeline_config.h"
#include "loader/work_queue.h"
#include "transforms/runner.h"

namespace dlfeed::detail {

/// What a worker is doing now, for other threads to read.
struct alignas(64) Activity {
  enum class Stage : std::uint8_t { kIdle, kReading, kTransforming, kMapping, kWriting, kCollating };

  void enter(Stage next) { stage.store(next, std::memory_order_relaxed); }
  void enter(Stage next, std::uint64_t sample) {
    index.store(sample, std::memory_order_relaxed);
    enter(next);
  }

  std::atomic<Stage> stage = Stage::kIdle;
  std::atomic<std::uint64_t> index = 0;
};

/// Takes one sample at a time from the dataset to its row of a pending batch. It serves one thread.
class SampleProcessor {
 public:
  SampleProcessor(const PipelineConfig& config, WorkQueue& queue, Activity& activity, ByteCount set_aside);

  /// Makes one row of the task's batch. Errors go into `status`.
  void make_row(const Task& task, std::size_t row, const IoContext& io, BatchStatus& status);

  /// How the images since the last call were decoded.
  image::DecodeStats take_decode_stats() { return std::exchange(log_.decoding, {}); }

  /// The worker's scratch memory, which others may use between rows.
  Scratch& scratch() { return scratch_; }

 private:
  struct Output {
    std::string_view name;
    Plan* plan;
    bool expected_to_vary;
  };

  void make(const Task& task, std::size_t row, const IoContext& io, BatchStatus& status);
  void offer_destinations(const Task& task, std::size_t row);
  std::size_t expected_scratch() const;
  void run_map(PendingBatch& pending, std::size_t row, Stopwatch* watch);
  Plan* plan_of(std::string_view output) const;
  void check_named_fields_are_given() const;
  void write_outputs(const Task& task, std::size_t row);

  const PipelineConfig& config_;
  WorkQueue& queue_;
  Activity& activity_;
  ByteCount set_aside_;
  Scratch scratch_;
  std::vector<Value> values_;
  std::vector<std::span<const Value>> frames_;
  std::vector<std::span<std::byte>> destinations_;
  StepLog log_;
  Runner runner_;
  /// The outputs of the transforms.
  std::vector<Output> made_;
  /// The indices in `made_` of arrays that have no transforms, and so can be read straight into the batch.
  std::vector<std::size_t> plain_;
  /// The plans of the fields that the map has added.
  std::deque<Plan> added_;
  Sample sample_;
  std::vector<Output> outputs_;
};

}  // namespace dlfeed::detail
