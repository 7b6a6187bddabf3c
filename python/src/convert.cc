#include "dlfeed/convert.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <future>

#include "core/cpus.h"
#include "core/ranks.h"
#include "dataset/split.h"
#include "io/compression.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"
#include "python/src/values.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

using Shares = std::vector<std::pair<std::string, double>>;

std::vector<Split> splits_of(const Shares& shares) {
  std::vector<Split> splits;
  for (const auto& [name, share] : shares) splits.push_back({name, share});
  return splits;
}

/// Refuses at once what would otherwise show only after a Python dataset has been read.
void check_conversion(const std::filesystem::path& destination, const ConvertOptions& options, const Shares& shares) {
  const std::vector<Split> splits = splits_of(shares);
  const WriterOptions writing = {.overwrite = options.overwrite};
  if (splits.empty()) return static_cast<void>(Writer(destination, writing));
  check_splits(splits);
  for (const Split& split : splits) static_cast<void>(Writer(split_destination(destination, split), writing));
}

/// Only the main thread sees Ctrl-C, so the conversion runs on another, while this one reports its progress.
std::vector<ConvertSummary> convert_interruptibly(const DatasetHandle& source, const std::filesystem::path& destination,
                                                  ConvertOptions options, const Shares& shares, std::uint64_t seed,
                                                  nb::handle report) {
  const std::vector<Split> splits = splits_of(shares);
  std::atomic<std::uint64_t> done = 0;
  std::atomic<bool> is_stopped = false;
  options.progress = [&](const Progress& now) {
    done = now.done;
    if (is_stopped) throw Error("The conversion was interrupted.");
  };
  auto summaries = std::async(std::launch::async, [&] {
    return splits.empty() ? std::vector{convert(*source.dataset, destination, options)}
                          : convert_splits(source.dataset, destination, splits, seed, options);
  });
  try {
    while (summaries.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
      const Gil gil;
      call(report, {nb::int_(done.load())});
    }
  } catch (...) {
    is_stopped = true;
    throw;
  }
  return summaries.get();
}

nb::list problems_of(const ConvertSummary& summary) {
  nb::list problems;
  for (const Problem& each : summary.skipped) problems.append(nb::make_tuple(each.index, name_to_python(each.message)));
  return problems;
}

}  // namespace

void bind_convert(nb::module_& module) {
  const auto or_none = nb::for_setter(nb::arg("value").none());
  nb::class_<ConvertOptions>(module, "ConvertOptions")
      .def(nb::init<>())
      .def_rw("jobs", &ConvertOptions::jobs, or_none)
      .def_rw("overwrite", &ConvertOptions::overwrite)
      .def_rw("max_side", &ConvertOptions::max_side, or_none)
      .def_rw("quality", &ConvertOptions::quality, or_none)
      .def_rw("raw", &ConvertOptions::raw)
      .def_rw("repack", &ConvertOptions::repack)
      .def_rw("shuffle", &ConvertOptions::shuffle, or_none)
      .def_rw("seek_index", &ConvertOptions::seek_index)
      .def("skip_bad_samples", [](ConvertOptions& self) { self.on_error = OnError::kSkip; })
      .def(
          "set_compression",
          [](ConvertOptions& self, const std::string& name) { self.compress = io::compression_named(name); }, "name"_a);
  nb::class_<ConvertSummary>(module, "ConvertSummary")
      .def_ro("path", &ConvertSummary::path)
      .def_ro("samples", &ConvertSummary::samples)
      .def("problems", problems_of, nb::sig("def problems(self) -> list[tuple[int, str]]"));
  module.def("share_of_cpus", [] { return share_of_cpus(local_ranks().size); });
  module.def("check_conversion", check_conversion, "destination"_a, "options"_a, "splits"_a, nb::call_guard<NoGil>());
  module.def("convert", convert_interruptibly, "source"_a, "destination"_a, "options"_a, "splits"_a, "seed"_a,
             "report"_a, nb::call_guard<NoGil>());
}

}  // namespace dlfeed::python
