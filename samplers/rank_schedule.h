#pragma once

#include <memory>

#include "samplers/batch_schedule.h"
#include "samplers/order_generator.h"
#include "samplers/rank_partition.h"

namespace dlfeed::samplers {

/// One rank's part of a global order, from `start` on. Starting in the middle costs no more than starting at the
/// beginning.
struct RankSchedule {
  std::unique_ptr<BatchSchedule> batches(const Batching& batching) const;
  std::unique_ptr<Order> indices() const;

  RankPartition partition(std::uint64_t places) const {
    return {places, shuffles ? global_order->steps_together : 0, start, ranks, tail};
  }
  Position at(std::uint64_t place) const {
    Position reached = start;
    reached.place = place;
    return reached;
  }

  std::shared_ptr<const GlobalOrder> global_order;
  bool shuffles;
  Position start;
  Ranks ranks;
  Tail tail;
};

}  // namespace dlfeed::samplers
