#pragma once

#include <memory>

#include "loader/sample_maker.h"

namespace dlfeed::detail {

/// Claims rows and makes them. It shares in owning all that it touches, so its thread can be left behind.
class Worker {
 public:
  /// `shares` is the number of workers on the queue.
  Worker(std::shared_ptr<const Recipe> recipe, std::shared_ptr<WorkQueue> queue, std::size_t shares);

  /// Does one claim, and returns false if it got none.
  bool work(bool wait);

  const Activity& activity() const { return activity_; }

 private:
  Activity activity_;
  std::shared_ptr<const Recipe> recipe_;
  std::shared_ptr<WorkQueue> queue_;
  std::size_t shares_;
  std::size_t rows_to_claim_ = 1;
  SampleMaker maker_;
};

}  // namespace dlfeed::detail
