#pragma once

#include <nanobind/nanobind.h>

#include "dlfeed/samplers.h"

/// `dlfeed._core`, the thin layer under the Python package. The package checks arguments and gives the public shape.
namespace dlfeed::python {

namespace nb = nanobind;

struct DatasetHandle {
  DatasetPtr dataset;
};

struct FileSystemHandle {
  FileSystemPtr file_system;
};

struct SamplerHandle {
  std::shared_ptr<RankSampler> sampler;
};

void bind_errors(nb::module_& module);
void bind_storage(nb::module_& module);
void bind_dataset(nb::module_& module);
void bind_sequences(nb::module_& module);
void bind_table(nb::module_& module);
void bind_convert(nb::module_& module);
void bind_writer(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_samplers(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_torch(nb::module_& module);
void bind_deferred_image(nb::module_& module);
void bind_worker_memory(nb::module_& module);
void bind_tune(nb::module_& module);

}  // namespace dlfeed::python
