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
  /// In the global order. It keys the sample's draws.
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
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// False at the end.
  virtual bool next_batch(std::vector<Row>& rows) = 0;
  /// After the batches given so far, if every rank has taken as many.
  virtual Position position() const = 0;

  /// All its batches, from its start.
  virtual std::uint64_t batches() const = 0;
  /// Whether any rank gets a filler, where that can be known.
  virtual bool pads() const = 0;
};

}  // namespace dlfeed::samplers
