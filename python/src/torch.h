#pragma once

#include <nanobind/nanobind.h>

#include "dlfeed/batch.h"

namespace dlfeed::python {

/// A tuple of one, because a collated batch may be None. Any other is a dict, whose tensors `memory` makes.
nanobind::object to_torch(const Batch& batch, nanobind::handle memory);

}  // namespace dlfeed::python
