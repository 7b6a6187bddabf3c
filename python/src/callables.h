#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "dlfeed/sampler.h"
#include "dlfeed/transform.h"

/// The user's Python code as parts of a loader. Each takes an adapter from the package, which the caller keeps alive.
namespace dlfeed::python {

Step python_step(nanobind::handle adapter);
Map python_map(nanobind::handle adapter);
std::shared_ptr<Sampler> python_sampler(nanobind::handle adapter);

}  // namespace dlfeed::python
