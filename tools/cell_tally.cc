#include "tools/cell_tally.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/cast.h"
#include "core/fields.h"

namespace dlfeed::tools {
namespace {

/// Widens `range` to the value's numbers. Returns whether any is NaN.
template <typename Wide>
bool take_in(const Value& value, std::optional<std::array<long double, 2>>& range) {
  std::vector<Wide> numbers(value.shape().elements());
  cast_elements(value.data().data(), value.dtype(), numbers.data(), dtype_of<Wide>(), numbers.size());
  const bool has_nan = std::erase_if(numbers, [](Wide number) { return std::isnan(number); }) != 0;
  if (numbers.empty()) return has_nan;
  const auto [least, greatest] = std::ranges::minmax(numbers);
  const std::array<long double, 2> own = {static_cast<long double>(least), static_cast<long double>(greatest)};
  range = {std::min(range.value_or(own)[0], own[0]), std::max(range.value_or(own)[1], own[1])};
  return has_nan;
}

}  // namespace

std::optional<Range> Histogram::range() const {
  if (counts_.empty()) return std::nullopt;
  std::uint64_t total = 0;
  for (const auto& [number, count] : counts_) total += count;
  auto median = counts_.begin();
  for (std::uint64_t below = median->second; below <= total / 2; below += median->second) ++median;
  return Range{counts_.begin()->first, median->first, counts_.rbegin()->first};
}

void CellTally::add(const Value& value) {
  ++seen;
  if (const std::optional<std::uint64_t> length = length_of(value); length && value.kind() != Kind::kBytes) {
    lengths.add(*length);
    empty += *length == 0 ? 1U : 0U;
  }
  if (value.kind() != Kind::kArray || value.dtype() >= DType::kComplex64) return;
  const auto take = value.dtype() == DType::kUInt64 ? take_in<std::uint64_t>
                    : is_whole(value.dtype())       ? take_in<std::int64_t>
                                                    : take_in<double>;
  missing += take(value, numbers) ? 1U : 0U;
}

}  // namespace dlfeed::tools
