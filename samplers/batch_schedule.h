#pragma once

#include <cstdint>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/last_batch.h"
#include "samplers/position.h"

namespace dlfeed::samplers {

/// One row of a batch.
struct Row {
  std::uint64_t index;
  /// The sample's place in the global order, which seeds its random draws.
  std::uint64_t place;
  /// False for a filler.
  bool valid;
};

struct Batching {
  std::size_t batch_size;
  LastBatch last_batch;

  std::uint64_t batches_in(std::uint64_t rows) const {
    return last_batch == LastBatch::kDrop ? rows / batch_size : divide_up(rows, batch_size);
  }
};

/// One rank's batches of one pass, from some position on.
class BatchSchedule {
 public:
  virtual ~BatchSchedule() = default;

  /// Replaces `rows` with those of the next batch. Returns false at the end.
  virtual bool next_batch(std::vector<Row>& rows) = 0;
  /// The position after the batches returned so far, assuming that every rank has taken as many.
  virtual Position position() const = 0;

  /// The total number of batches, including those already returned.
  virtual std::uint64_t batches() const = 0;
  /// Whether any rank gets a filler, where that can be known.
  virtual bool pads() const = 0;
};

}  // namespace dlfeed::samplers
