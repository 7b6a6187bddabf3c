#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/threads.h"
#include "dataset/open.h"
#include "dataset/sources.h"
#include "dataset/view.h"
#include "dlfeed/open.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"
#include "python/src/limits_argument.h"
#include "python/src/values.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

using Paths = std::vector<std::filesystem::path>;
using Indices = nb::ndarray<const std::uint64_t, nb::ndim<1>, nb::c_contig>;

/// Name, kind, dtype and shape.
using FieldTuple = std::tuple<nb::str, std::string_view, std::string_view, std::vector<std::int64_t>>;

Paths expand_unless_interrupted(const Paths& sources) {
  const auto paths = std::make_shared<Paths>();
  for_each_waiting(
      1, 1, [sources, paths](std::size_t /*number*/) { *paths = expand_sources(sources); }, check_signals);
  return *paths;
}

DatasetHandle open_dataset(const Paths& paths, const std::vector<std::pair<std::string, std::string>>& fields,
                           const LimitsArgument& limits, const std::string& layout,
                           const std::optional<std::filesystem::path>& cache_dir,
                           std::optional<std::uint64_t> cache_size, std::uint64_t seek_memory, nb::handle progress) {
  OpenOptions options = {.limits = limits_from(limits),
                         .layout = layout,
                         .cache_dir = cache_dir.value_or(""),
                         .cache_size = cache_size,
                         .seek_memory = seek_memory};
  options.progress = [progress](const Progress& now) {
    const Gil gil;
    call(progress, {nb::int_(now.done)});
  };
  for (const auto& [name, stored] : fields) options.fields.emplace_back(name, stored);
  return {open(paths, options)};
}

DatasetHandle open_listed(const std::filesystem::path& folder, const nb::list& names,
                          std::vector<std::int64_t> labels) {
  StringList list;
  for (const nb::handle name : names) list.push_back(view_of(name).as_text());
  return {open_files(folder, std::move(list), std::move(labels))};
}

/// Stands for a Python dataset, which the map reads by the sample's index.
class Blanks final : public Dataset {
 public:
  explicit Blanks(std::uint64_t size) : size_(size) {}

  std::uint64_t size() const override { return size_; }
  const Schema& schema() const override { return schema_; }
  void read(ReadContext& /*context*/) const override {}

 private:
  std::uint64_t size_;
  Schema schema_;
};

std::vector<DatasetPtr> datasets_of(const std::vector<DatasetHandle>& handles) {
  std::vector<DatasetPtr> datasets;
  datasets.reserve(handles.size());
  for (const DatasetHandle& handle : handles) datasets.push_back(handle.dataset);
  return datasets;
}

std::vector<FieldTuple> fields_of(const DatasetHandle& self) {
  std::vector<FieldTuple> fields;
  for (const Field& field : self.dataset->schema().fields) {
    fields.emplace_back(name_to_python(field.name), name_of(field.kind), name_of(field.dtype),
                        std::vector(field.shape.begin(), field.shape.end()));
  }
  return fields;
}

std::vector<nb::str> classes_of(const DatasetHandle& self) {
  std::vector<nb::str> classes;
  for (const std::string& name : self.dataset->schema().classes) classes.push_back(name_to_python(name));
  return classes;
}

nb::dict sample_at(const DatasetHandle& self, std::uint64_t index) {
  Scratch scratch;
  return to_python(without_gil([&] { return self.dataset->at(index, scratch); }));
}

nb::list string_column(const DatasetHandle& self, std::string_view name) {
  const bool is_text = self.dataset->schema().fields[self.dataset->schema().position_of(name)].kind == Kind::kText;
  nb::list strings;
  for (const std::string& string : without_gil([&] { return self.dataset->string_column(name); })) {
    strings.append(to_python(is_text ? Value::text(string) : Value::bytes(std::as_bytes(std::span(string)))));
  }
  return strings;
}

}  // namespace

void bind_dataset(nb::module_& module) {
  nb::class_<DatasetHandle>(module, "Dataset")
      .def("size", [](const DatasetHandle& self) { return self.dataset->size(); })
      .def("fields", fields_of)
      .def("classes", classes_of)
      .def("has_field_order", [](const DatasetHandle& self) { return has_field_order(*self.dataset); })
      .def("at", sample_at, "index"_a, nb::sig("def at(self, index: int) -> dict[str, typing.Any]"))
      .def(
          "key",
          [](const DatasetHandle& self, std::uint64_t index) {
            return name_to_python(without_gil([&] { return self.dataset->key(index); }));
          },
          "index"_a)
      .def(
          "column",
          [](const DatasetHandle& self, std::string_view name) {
            return to_python(without_gil([&] { return self.dataset->column(name); }));
          },
          "name"_a, nb::sig("def column(self, name: str) -> typing.Any"))
      .def("string_column", string_column, "name"_a, nb::sig("def string_column(self, name: str) -> list[typing.Any]"))
      .def(
          "subset",
          [](const DatasetHandle& self, const Indices& indices) {
            return DatasetHandle{subset(self.dataset, {indices.data(), indices.data() + indices.size()})};
          },
          "indices"_a);
  module.def("open_files", open_listed, "folder"_a, "names"_a, "labels"_a,
             nb::sig("def open_files(folder: str, names: list[bytes], labels: list[int]) -> Dataset"));
  module.def(
      "blanks", [](std::uint64_t size) { return DatasetHandle{std::make_shared<Blanks>(size)}; }, "size"_a);
  module.def("expand_sources", expand_unless_interrupted, "sources"_a, nb::call_guard<NoGil>());
  module.def("open", open_dataset, "paths"_a, "fields"_a, "limits"_a, "layout"_a, "cache_dir"_a.none(),
             "cache_size"_a.none(), "seek_memory"_a, "progress"_a, nb::call_guard<NoGil>());
  module.def(
      "concat", [](const std::vector<DatasetHandle>& parts) { return DatasetHandle{concat(datasets_of(parts))}; },
      "datasets"_a);
  module.def(
      "zip",
      [](const std::vector<DatasetHandle>& parts, bool by_key) {
        return DatasetHandle{zip(datasets_of(parts), by_key ? ZipBy::kKey : ZipBy::kPosition)};
      },
      "datasets"_a, "by_key"_a, nb::call_guard<NoGil>());
}

}  // namespace dlfeed::python
