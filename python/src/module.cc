#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "dlfeed/version.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"

NB_MODULE(_core, module) {
  using namespace dlfeed::python;
  module.def("version", dlfeed::version);
  module.def("components", [] {
    std::vector<std::pair<std::string_view, bool>> all;
    for (const dlfeed::Component& each : dlfeed::components()) all.emplace_back(each.name, each.is_built);
    return all;
  });
  module.def("stop_calling_python", stop_calling_python);
  // At exit a daemon thread or a traceback may still hold a loader, and that is no fault of the user's.
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_storage(module);
  bind_dataset(module);
  bind_sequences(module);
  bind_table(module);
  bind_convert(module);
  bind_writer(module);
  bind_transforms(module);
  bind_samplers(module);
  bind_loader(module);
  bind_torch(module);
  bind_deferred_image(module);
  bind_worker_memory(module);
  bind_tune(module);
}
