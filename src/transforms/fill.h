#pragma once

#include <span>
#include <string_view>

#include "dlfeed/dtype.h"
#include "dlfeed/transforms/built_in.h"

/// Values that a step gives for a field's channels. The checks throw ArgumentError.
namespace dlfeed::detail {

std::span<const double> fill_for(const transforms::Fill& fill, std::string_view field, Role role);

/// Checks that there is one value, or one for each channel.
void check_for_channels(std::string_view step, std::string_view field, std::size_t values, int channels);

/// Checks that the dtype holds the values, but for their fractions. A mask's -1 must not turn into class 0.
void check_fits(std::string_view step, std::string_view field, std::span<const double> values, DType dtype);

/// Checks the values of an erasure, as `check_fits` does. An empty list stands for noise.
void check_erasable(std::string_view step, std::string_view field, std::span<const double> values, DType dtype);

}  // namespace dlfeed::detail
