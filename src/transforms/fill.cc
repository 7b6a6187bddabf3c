#include "transforms/fill.h"

#include <array>
#include <cmath>

#include "core/cast.h"
#include "core/fail.h"

namespace dlfeed::detail {

std::span<const double> fill_for(const transforms::Fill& fill, std::string_view field, Role role) {
  if (const auto own = fill.fields.find(field); own != fill.fields.end()) return own->second;
  return role == Role::kMask && fill.masks ? std::span(&*fill.masks, 1) : std::span(fill.values);
}

void check_for_channels(std::string_view step, std::string_view field, std::size_t values, int channels) {
  if (values == 1 || values == static_cast<std::size_t>(channels)) return;
  fail<ArgumentError>("{} has {} values, but '{}' has {} channel(s).", step, values, field, channels);
}

void check_fits(std::string_view step, std::string_view field, std::span<const double> values, DType dtype) {
  if (!is_whole(dtype)) return;
  for (const double value : values) {
    std::array<std::byte, sizeof(std::int64_t)> stored{};
    double kept = 0;
    cast_elements(&value, DType::kFloat64, stored.data(), dtype, 1);
    cast_elements(stored.data(), dtype, &kept, DType::kFloat64, 1);
    if (kept != std::trunc(value)) {
      fail<ArgumentError>("{} cannot put {} into '{}', which is {}. Choose another value, or put Cast before it.", step,
                          value, field, name_of(dtype));
    }
  }
}

void check_erasable(std::string_view step, std::string_view field, std::span<const double> values, DType dtype) {
  if (values.empty() && is_whole(dtype)) {
    fail<ArgumentError>(
        "{} draws random values only for floats, and '{}' is {} there. Put it after ToTensor or Normalize.", step,
        field, name_of(dtype));
  }
  check_fits(step, field, values, dtype);
}

}  // namespace dlfeed::detail
