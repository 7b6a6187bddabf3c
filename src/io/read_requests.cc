#include "io/read_requests.h"

#include <algorithm>

namespace dlfeed::io {
namespace {

// The kernel reads whole pages, so a smaller gap costs nothing.
constexpr std::uint64_t kWidestGap = 4096;
// Larger reads are no quicker, and workers would wait longer for the first.
constexpr std::uint64_t kLargestMerged = std::uint64_t{1} << 20;

bool joins(const ReadRequest& read, const ReadRequest& next) {
  if (read.owner() != next.owner()) return false;
  if (read.set != nullptr) return read.extent.offset == next.extent.offset;
  return next.extent.end() <= read.extent.end() || (next.extent.offset <= read.extent.end() + kWidestGap &&
                                                    next.extent.end() - read.extent.offset <= kLargestMerged);
}

}  // namespace

std::vector<ReadRequest> ReadRequests::merged() && {
  std::ranges::sort(requests_, {},
                    [](const ReadRequest& request) { return std::pair(request.owner(), request.extent.offset); });
  std::vector<ReadRequest> reads;
  for (const ReadRequest& request : requests_) {
    if (reads.empty() || !joins(reads.back(), request)) {
      reads.push_back(request);
    } else {
      Extent& extent = reads.back().extent;
      extent.size = std::max(extent.end(), request.extent.end()) - extent.offset;
    }
  }
  return reads;
}

}  // namespace dlfeed::io
