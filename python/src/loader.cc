#include "dlfeed/loader.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/cpus.h"
#include "core/ranks.h"
#include "loader/prefetcher.h"
#include "python/src/bindings.h"
#include "python/src/callables.h"
#include "python/src/gil.h"
#include "python/src/stats.h"
#include "python/src/torch.h"
#include "python/src/values.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

// A Python callable owns what it uses, so one that does not return can be left behind.
constexpr Seconds kPatience{0.5};

/// Stops its workers without the GIL, which they may need in order to finish.
struct LoaderHandle {
  LoaderHandle(const DatasetHandle& dataset, LoaderOptions options)
      : loader(dataset.dataset, with_signals(std::move(options))) {}
  ~LoaderHandle() { close(); }
  LoaderHandle(const LoaderHandle&) = delete;
  LoaderHandle& operator=(const LoaderHandle&) = delete;

  static LoaderOptions with_signals(LoaderOptions options) {
    options.while_waiting = check_signals;
    return options;
  }

  void close() {
    const NoGil released;
    loader.close(kPatience);
  }

  Loader loader;
};

nb::object next_batch(Iteration& iteration) {
  const std::optional<Batch> batch = without_gil([&] { return iteration.next(); });
  return batch ? nb::object(to_python(*batch)) : nb::none();
}

nb::object next_for_torch(Iteration& iteration, nb::handle memory, bool peeks) {
  const std::optional<Batch> batch = without_gil([&] { return peeks ? iteration.peek() : iteration.next(); });
  return batch ? to_torch(*batch, memory) : nb::none();
}

void bind_options(nb::module_& module) {
  nb::enum_<OnError>(module, "OnError")
      .value("fail", OnError::kRaise)
      .value("skip", OnError::kSkip)
      .value("resample", OnError::kResample);
  nb::class_<LoaderOptions>(module, "LoaderOptions")
      .def(nb::init<>())
      .def_rw("batch_size", &LoaderOptions::batch_size)
      .def_rw("shuffle", &LoaderOptions::shuffle)
      .def_rw("seed", &LoaderOptions::seed)
      .def(
          "set_roles",
          [](LoaderOptions& self, const Roles& roles) {
            self.boxes = roles.boxes;
            self.keypoints = roles.keypoints;
            self.per_box = roles.per_box;
            self.masks = roles.masks;
          },
          "roles"_a)
      .def_rw("channels_first", &LoaderOptions::channels_first)
      .def_rw("pad_values", &LoaderOptions::pad_values)
      .def_rw("indexes", &LoaderOptions::indexes)
      .def(
          "add_ragged",
          [](LoaderOptions& self, std::string name, std::optional<int> axis) {
            self.ragged.emplace_back(std::move(name), axis);
          },
          "name"_a, "axis"_a.none())
      .def_rw("batch_transforms", &LoaderOptions::batch_transforms)
      .def_rw("fields", &LoaderOptions::fields)
      .def_rw("num_workers", &LoaderOptions::num_workers, nb::for_setter(nb::arg("value").none()))
      .def_rw("prefetch", &LoaderOptions::prefetch, nb::for_setter(nb::arg("value").none()))
      .def_rw("io_depth", &LoaderOptions::io_depth, nb::for_setter(nb::arg("value").none()))
      .def_rw("trace", &LoaderOptions::trace)
      .def_rw("last_batch", &LoaderOptions::last_batch)
      .def_rw("pin_memory", &LoaderOptions::pin_memory)
      .def(
          "set_own_sampler", [](LoaderOptions& self, const SamplerHandle& own) { self.sampler = own.sampler; },
          "sampler"_a)
      .def(
          "add_steps",
          [](LoaderOptions& self, std::vector<std::string> key, const Steps& steps) {
            std::ranges::copy(steps, std::back_inserter(self.transforms[std::move(key)]));
          },
          "key"_a, "steps"_a)
      .def_rw("on_error", &LoaderOptions::on_error)
      .def(
          "set_timeout", [](LoaderOptions& self, double seconds) { self.timeout = Seconds(seconds); }, "seconds"_a)
      .def(
          "set_map", [](LoaderOptions& self, nb::handle adapter) { self.map = python_map(adapter); }, "adapter"_a)
      .def(
          "set_sampler", [](LoaderOptions& self, nb::handle adapter) { self.sampler = python_sampler(adapter); },
          "adapter"_a);
}

}  // namespace

void bind_loader(nb::module_& module) {
  bind_options(module);
  module.def("default_workers", [] { return share_of_cpus(local_ranks().size); });
  module.def("default_prefetch", detail::default_prefetch, "workers"_a, "batch_size"_a);
  nb::class_<Iteration>(module, "Iteration")
      .def("next", next_batch, nb::sig("def next(self) -> dict[str, typing.Any] | None"))
      .def("next_for_torch", next_for_torch, "memory"_a, "peeks"_a,
           nb::sig("def next_for_torch(self, memory: object, peeks: bool) -> tuple[typing.Any] | None"));
  nb::class_<LoaderHandle>(module, "Loader")
      .def(nb::init<const DatasetHandle&, LoaderOptions>(), "dataset"_a, "options"_a)
      .def(
          "iterate",
          [](LoaderHandle& self, std::uint64_t first_batch) { return self.loader.iterate_from(first_batch); },
          "first_batch"_a = 0)
      .def(
          "size", [](const LoaderHandle& self) { return self.loader.size(); }, nb::call_guard<NoGil>())
      .def("epoch", [](const LoaderHandle& self) { return self.loader.epoch(); })
      .def(
          "set_epoch", [](LoaderHandle& self, std::uint64_t epoch) { self.loader.set_epoch(epoch); }, "epoch"_a)
      .def(
          "state_dict", [](const LoaderHandle& self) { return self.loader.state_dict(); }, nb::call_guard<NoGil>())
      .def(
          "load_state_dict", [](LoaderHandle& self, const std::string& state) { self.loader.load_state_dict(state); },
          "state"_a, nb::call_guard<NoGil>())
      .def(
          "stats", [](const LoaderHandle& self) { return to_python(self.loader.stats()); },
          nb::sig("def stats(self) -> dict[str, typing.Any]"))
      .def("close", &LoaderHandle::close);
}

}  // namespace dlfeed::python
