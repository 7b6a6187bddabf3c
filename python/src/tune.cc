#include "dlfeed/tune.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.h"
#include "python/src/gil.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

/// Ctrl-C stops it, and is then the package's to raise.
TuneResult tune_until_interrupted(const DatasetHandle& dataset, const LoaderOptions& loader,
                                  const std::vector<std::size_t>& workers, const std::vector<std::size_t>& batch_sizes,
                                  std::optional<double> step, double seconds, bool cold, nb::list interruptions) {
  TuneOptions options = {.num_workers = workers, .batch_sizes = batch_sizes, .time = Seconds(seconds), .cold = cold};
  if (step) options.step = Seconds(*step);
  options.progress = [&](const TuneProgress& /*now*/) {
    try {
      check_signals();
      return true;
    } catch (const PythonError& error) {
      const Gil gil;
      interruptions.append(error.exception());
      return false;
    }
  };
  const NoGil released;
  return tune(dataset.dataset, loader, options);
}

}  // namespace

void bind_tune(nb::module_& module) {
  nb::class_<TuneResult>(module, "TuneResult")
      .def("text", &TuneResult::text, "columns"_a)
      .def("json", &TuneResult::json)
      .def("html", &TuneResult::html, "title"_a);
  module.def("tune", tune_until_interrupted, "dataset"_a, "loader"_a, "workers"_a, "batch_sizes"_a, "step"_a.none(),
             "seconds"_a, "cold"_a, "interruptions"_a);
}

}  // namespace dlfeed::python
