#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "loader/recipe.h"
#include "loader/work_queue.h"
#include "transforms/runner.h"

namespace dlfeed::detail {

/// What a worker is doing now, for other threads to read.
struct alignas(64) Activity {
  enum class Stage : std::uint8_t { kIdle, kReading, kTransforming, kMapping, kWriting, kCollating };

  std::atomic<Stage> stage = Stage::kIdle;
  std::atomic<std::uint64_t> index = 0;
};

/// Takes one sample at a time from the dataset to its row of a draft. It serves one thread.
class SampleMaker {
 public:
  SampleMaker(const Recipe& recipe, WorkQueue& queue, Activity& activity, ByteCount set_aside);

  /// Faults go into the tally.
  void make_row(const Claim& claim, std::size_t row, Tally& tally);

  /// It is free between rows.
  Scratch& scratch() { return scratch_; }

 private:
  struct Output {
    std::string_view name;
    Plan* plan;
    bool expected_to_vary;
  };

  void make(const Claim& claim, std::size_t row, Tally& tally);
  void offer_rooms(const Claim& claim, std::size_t row);
  std::size_t expected_scratch() const;
  void run_map(Draft& draft, std::size_t row);
  void write_outputs(const Claim& claim, std::size_t row);
  void enter(Activity::Stage stage) { activity_.stage.store(stage, std::memory_order_relaxed); }

  const Recipe& recipe_;
  WorkQueue& queue_;
  Activity& activity_;
  ByteCount set_aside_;
  Scratch scratch_;
  std::vector<Value> values_;
  std::vector<std::span<std::byte>> rooms_;
  Runner runner_;
  /// Of the steps.
  std::vector<Output> made_;
  /// Those of them that are a dataset's arrays, just as they are read.
  std::vector<std::size_t> plain_;
  /// For the fields that the map has added.
  std::deque<Plan> added_;
  Sample sample_;
  std::vector<Output> outputs_;
};

}  // namespace dlfeed::detail
