#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "dlfeed/loader.h"
#include "dlfeed/sampler.h"

namespace dlfeed::samplers {

/// One row of a batch.
struct Row {
  std::uint64_t index;
  /// In the global order. It keys the sample's draws.
  std::uint64_t place;
  /// False for a filler.
  bool valid;
};

struct Batching {
  std::size_t batch_size;
  LastBatch last_batch;

  std::uint64_t batches_in(std::uint64_t rows) const {
    return rows / batch_size + (rows % batch_size != 0 && last_batch != LastBatch::kDrop ? 1 : 0);
  }
};

/// Cuts an order into batches, reading it once from front to back.
class Schedule {
 public:
  Schedule(std::unique_ptr<Order> order, const Batching& batching);

  /// False at the end.
  bool next_batch(std::vector<Row>& rows);

 private:
  std::unique_ptr<Order> order_;
  Batching batching_;
  std::uint64_t place_ = 0;
  bool ended_ = false;
  std::vector<std::uint64_t> indices_;
  std::vector<std::uint64_t> first_indices_;  // For padding.
};

}  // namespace dlfeed::samplers
