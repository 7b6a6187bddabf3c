#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "dlfeed/limits.h"

namespace dlfeed::python {

using LimitsArgument = std::map<std::string, std::uint64_t>;

inline Limits limits_from(const LimitsArgument& changes) {
  Limits limits;
  for (const auto& [name, value] : changes) limits.set(name, value);
  return limits;
}

}  // namespace dlfeed::python
