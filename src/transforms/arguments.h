#pragma once

#include <cmath>
#include <limits>
#include <string_view>

#include "core/fail.h"
#include "dlfeed/transforms/built_in.h"

/// Checks that several steps make of their arguments. Each returns what it was given.
namespace dlfeed::transforms {

inline Size checked_size(std::string_view step, Size size) {
  if (size.height < 1 || size.width < 1) {
    fail<ArgumentError>("{} needs a size of at least 1, but got ({}, {}).", step, size.height, size.width);
  }
  return size;
}

inline double checked_probability(std::string_view step, double p) {
  if (!(p >= 0 && p <= 1)) fail<ArgumentError>("{} needs a probability from 0 to 1, but got {}.", step, p);
  return p;
}

inline detail::BuiltIn::Motion motion_of_flip(double p) {
  using enum detail::BuiltIn::Motion;
  return p == 0 ? kNone : p == 1 ? kMirror : kRandom;
}

/// What a number may be.
struct Bounds {
  bool hold(double number) const { return number >= least && number <= most; }

  std::string_view words;
  /// No step has a use for more, and floats can compute with this.
  double least = -1e30;
  double most = 1e30;
};

inline constexpr Bounds kFinite = {"finite"};
inline constexpr Bounds kNotNegative = {"finite and not negative", 0};
inline constexpr Bounds kPositive = {"finite and positive", 1e-30};
inline constexpr Bounds kShare = {"from 0 to 1", 0, 1};

inline double checked_number(std::string_view step, std::string_view argument, double number, const Bounds& bounds) {
  if (!bounds.hold(number)) fail<ArgumentError>("{}'s {} must be {}, but is {}.", step, argument, bounds.words, number);
  return number;
}

inline Range checked_range(std::string_view step, std::string_view argument, Range range, const Bounds& bounds) {
  if (!(bounds.hold(range[0]) && bounds.hold(range[1]) && range[0] <= range[1])) {
    fail<ArgumentError>("{}'s {} must be {}, and rising, but is ({}, {}).", step, argument, bounds.words, range[0],
                        range[1]);
  }
  return range;
}

inline void check_fill(std::string_view step, const Fill& fill) {
  bool is_empty = fill.values.empty();
  for (const auto& [field, values] : fill.fields) is_empty = is_empty || values.empty();
  if (is_empty) fail<ArgumentError>("{}'s fill needs at least one value.", step);
}

}  // namespace dlfeed::transforms
