#pragma once

#include <nanobind/nanobind.h>

#include "dlfeed/stats.h"

namespace dlfeed::python {

nanobind::dict to_python(const Stats& stats);

}  // namespace dlfeed::python
