#pragma once

#include <string_view>

#include "core/fail.h"
#include "dlfeed/transforms.h"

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

}  // namespace dlfeed::transforms
