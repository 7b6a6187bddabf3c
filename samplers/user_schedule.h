#pragma once

#include <memory>

#include "core/ranks.h"
#include "dlfeed/sampler.h"
#include "samplers/batch_schedule.h"

namespace dlfeed::samplers {

/// Groups the order of a user's sampler into batches. That order is already this rank's own, and can only be read from
/// front to back, so resuming replays it and skips.
class UserSchedule final : public BatchSchedule {
 public:
  UserSchedule(std::unique_ptr<Order> order, const Position& start, const Ranks& ranks, const Batching& batching);

  bool next_batch(std::vector<Row>& rows) override;
  Position position() const override;
  std::uint64_t batches() const override;
  bool pads() const override { return false; }

 private:
  /// Reads up to `count` more indices into `indices_`.
  void read(std::uint64_t count);
  void replay();

  std::unique_ptr<Order> order_;
  Position start_;
  Ranks ranks_;
  Batching batching_;
  std::uint64_t taken_ = 0;
  std::uint64_t checksum_ = 1;
  bool ended_ = false;
  std::vector<std::uint64_t> indices_;
  std::vector<std::uint64_t> first_indices_;  // For padding.
};

}  // namespace dlfeed::samplers
