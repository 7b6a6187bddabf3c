#include "dataset/window_grid.h"

#include "core/checksum.h"
#include "core/heartbeat.h"
#include "dataset/reading.h"

namespace dlfeed {

WindowGrid::WindowGrid(const std::vector<std::uint64_t>& sequence_ends, std::uint64_t stride, std::uint64_t before,
                       std::uint64_t after)
    : stride_(stride), first_start_(round_up(before, stride)) {
  std::uint64_t begin = 0;
  for (const std::uint64_t end : sequence_ends) {
    const std::uint64_t length = end - begin;
    longest_ = std::max(longest_, length);
    if (length > first_start_ + after) {
      sequences_.push_back({begin, end});
      window_ends_.push_back(size() + divide_up(length - first_start_ - after, stride));
    } else if (length != 0) {
      ++too_short_;
    }
    begin = end;
  }
}

WindowGrid::Window WindowGrid::operator[](std::uint64_t index) const {
  const std::size_t number = std::ranges::upper_bound(window_ends_, index) - window_ends_.begin();
  const auto [begin, end] = sequences_[number];
  const std::uint64_t start = begin + first_start_ + (index - (number == 0 ? 0 : window_ends_[number - 1])) * stride_;
  return {static_cast<std::int64_t>(start), static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end)};
}

std::uint64_t WindowGrid::fingerprint() const {
  return checksum(std::as_bytes(std::span(sequences_)), chain_checksum(stride_, size()));
}

std::vector<std::uint64_t> ends_of_sequences(const Dataset& dataset, const WindowOptions& options) {
  std::vector<std::uint64_t> ends = dataset.sequence_ends();
  if (options.within.empty()) return ends;
  Heartbeat heartbeat(options.while_working);
  std::string last;
  for_each_value(dataset, dataset.schema().position_of(options.within), [&](std::uint64_t index, const Value& value) {
    if (value.as_text() != last) {
      ends.push_back(index);
      last = value.as_text();
    }
    heartbeat.poll();
  });
  std::ranges::sort(ends);
  return ends;
}

}  // namespace dlfeed
