#include "loader/block_window.h"

namespace dlfeed::detail {

bool BlockWindow::suits(const PlannedReads& of_sample) const {
  std::uint64_t bytes = 0;
  for (const PlannedReads::Read& read : of_sample.reads()) {
    if (read.file == nullptr) return false;
    bytes += read.extent.size;
  }
  // Photos differ in size, so one that is twice as large as the mean must not decide against them.
  return shape_.samples > 1 && bytes != 0 && bytes <= 2 * kMostBytes / samples();
}

std::pair<ReadGroupPtr, bool> BlockWindow::block_of(const ScheduledBatch& batch, std::size_t row) {
  if (std::exchange(draw_key_, batch.draw_key) != batch.draw_key) {
    blocks_.clear();
    by_age_.clear();
  }
  const std::uint64_t first = batch.rows[row].index / shape_.samples * shape_.samples;
  if (const auto found = blocks_.find(first); found != blocks_.end()) return {found->second, false};
  // The sampler has finished with all blocks of a window before it starts on the next.
  if (by_age_.size() == shape_.window) {
    blocks_.erase(by_age_.front());
    by_age_.pop_front();
  }
  const std::uint64_t end = std::min(first + shape_.samples, config_->dataset->size());
  const auto block = std::make_shared<ReadGroup>(config_, pool_, first, end);
  block->is_block = true;
  blocks_[first] = block;
  by_age_.push_back(first);
  return {block, true};
}

void BlockWindow::clear() {
  blocks_.clear();
  by_age_.clear();
  pool_->clear();
}

}  // namespace dlfeed::detail
