#include "io/needs.h"

#include <algorithm>

namespace dlfeed::io {
namespace {

// The kernel reads whole pages, so a smaller gap costs nothing.
constexpr std::uint64_t kWidestGap = 4096;
// Larger reads are no quicker, and workers would wait longer for the first.
constexpr std::uint64_t kLargestMerged = std::uint64_t{1} << 20;

bool joins(const Need& read, const Need& next) {
  if (read.owner() != next.owner()) return false;
  if (read.set != nullptr) return read.extent.offset == next.extent.offset;
  return next.extent.end() <= read.extent.end() || (next.extent.offset <= read.extent.end() + kWidestGap &&
                                                    next.extent.end() - read.extent.offset <= kLargestMerged);
}

}  // namespace

std::vector<Need> Needs::merged() && {
  std::ranges::sort(needs_, {}, [](const Need& need) { return std::pair(need.owner(), need.extent.offset); });
  std::vector<Need> reads;
  for (const Need& need : needs_) {
    if (reads.empty() || !joins(reads.back(), need)) {
      reads.push_back(need);
    } else {
      Extent& extent = reads.back().extent;
      extent.size = std::max(extent.end(), need.extent.end()) - extent.offset;
    }
  }
  return reads;
}

}  // namespace dlfeed::io
