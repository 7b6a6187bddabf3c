#include "dlfeed/tune.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.h"
#include "python/src/gil.h"
#include "tune/tune.h"
#include "tune/wording.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

TuneOptions options_of(const std::vector<std::size_t>& workers, const std::vector<std::size_t>& batch_sizes,
                       std::optional<double> step, double seconds) {
  return {.num_workers = workers,
          .batch_sizes = batch_sizes,
          .step = step ? std::optional(Seconds(*step)) : std::nullopt,
          .time = Seconds(seconds)};
}

/// `trial` is a `dlfeed.torch._tuning.Trial`.
void add_trial(tuning::TrialLog::Record& record, nb::handle trial) {
  Measurement& sum = record.measurement;
  const auto samples = nb::cast<std::uint64_t>(trial.attr("samples"));
  const Seconds length(nb::cast<double>(trial.attr("length")));
  record.length += length;
  for (const nb::handle wait : trial.attr("waits")) record.waits.emplace_back(nb::cast<double>(wait));
  sum.rates.push_back(static_cast<double>(samples) / length.count());
  sum.samples += samples;
  sum.bytes_read += nb::cast<std::uint64_t>(trial.attr("bytes_read"));
  sum.memory_bytes = std::max(sum.memory_bytes, nb::cast<std::size_t>(trial.attr("memory_bytes")));
  for (const tuning::Stage& stage : tuning::kStages)
    sum.seconds.*stage.seconds += nb::cast<double>(trial.attr("seconds")[stage.name]);
}

/// `run_trial(batch_size, num_workers)` returns None to stop.
TuneResult tune_pytorch_loader(nb::handle run_trial, const std::vector<std::size_t>& workers,
                               const std::vector<std::size_t>& batch_sizes, std::optional<double> step,
                               double seconds) {
  const auto run = [&](tuning::TrialLog::Record& record) {
    const TuneSettings& settings = record.measurement.settings;
    const nb::object trial = run_trial(settings.batch_size, settings.num_workers);
    if (!trial.is_none()) add_trial(record, trial);
    return !trial.is_none();
  };
  return tuning::tune_pytorch_loader(run, options_of(workers, batch_sizes, step, seconds));
}

/// Ctrl-C stops it, and is then the package's to raise.
TuneResult tune_until_interrupted(const DatasetHandle& dataset, const LoaderOptions& loader,
                                  const std::vector<std::size_t>& workers, const std::vector<std::size_t>& batch_sizes,
                                  std::optional<double> step, double seconds, bool cold, nb::list interruptions) {
  TuneOptions options = options_of(workers, batch_sizes, step, seconds);
  options.cold = cold;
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
  module.def("tune_pytorch_loader", tune_pytorch_loader, "run_trial"_a, "workers"_a, "batch_sizes"_a, "step"_a.none(),
             "seconds"_a);
}

}  // namespace dlfeed::python
