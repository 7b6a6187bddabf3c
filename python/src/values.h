#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <string_view>

#include "dlfeed/batch.h"
#include "dlfeed/sample.h"

/// Our values as Python's, and back. All need the GIL.
namespace dlfeed::python {

namespace nb = nanobind;

/// A NumPy array that shares the tensor's memory.
nb::object to_python(const Tensor& tensor);

/// A copy: a NumPy array or scalar, str or bytes.
nb::object to_python(const Value& value);
nb::dict to_python(const Sample& sample);

/// A dict of arrays, and of lists for views, text and bytes.
nb::dict to_python(const Batch& batch);
nb::dict to_python(const Batch& batch, const std::function<nb::object(const Tensor&)>& convert);

/// A key or a class, as `os.fsdecode` gives it.
nb::str name_to_python(std::string_view name);

/// A view of what `dlfeed._values.to_plain` gave, which must outlive it.
Value view_of(nb::handle plain);

}  // namespace dlfeed::python
