#pragma once

#include <nanobind/nanobind.h>

#include "dlfeed/batch.h"

namespace dlfeed::python {

/// The batch in a tuple of one, because a collated batch may be None. Any other batch is a dict, whose tensors `memory`
/// makes.
nanobind::object to_torch(const Batch& batch, nanobind::handle memory);

}  // namespace dlfeed::python
