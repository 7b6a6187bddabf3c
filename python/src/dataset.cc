#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/fail.h"
#include "core/fields.h"
#include "core/roles.h"
#include "core/threads.h"
#include "dataset/open.h"
#include "dataset/source_version.h"
#include "dataset/sources.h"
#include "dataset/store.h"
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

/// As text, because `pathlib` would take a slash from a URL.
std::vector<nb::str> expand_unless_interrupted(const Paths& patterns, const OpenOptions& options) {
  const auto sources = std::make_shared<Sources>();
  const auto expand = [store = Store(patterns, options), sources](std::size_t /*number*/) {
    *sources = expand_sources(store.sources, *store.files);
  };
  without_gil([&] {
    for_each_waiting(1, 1, expand, check_signals);
    if (!sources->warning.empty()) warn(sources->warning);
  });
  std::vector<nb::str> paths;
  for (const std::filesystem::path& path : sources->paths) paths.push_back(name_to_python(path.native()));
  return paths;
}

DatasetHandle open_dataset(const Paths& paths, OpenOptions options, nb::handle progress) {
  options.progress = [progress](const Progress& now) {
    const Gil gil;
    call(progress, {nb::int_(now.done)});
  };
  return {open(paths, options)};
}

void bind_open_options(nb::module_& module) {
  nb::class_<OpenOptions>(module, "OpenOptions")
      .def(nb::init<>())
      .def_rw("layout", &OpenOptions::layout)
      .def_rw("split", &OpenOptions::split)
      .def_rw("roles", &OpenOptions::roles)
      .def_rw("cache_dir", &OpenOptions::cache_dir)
      .def_rw("cache_size", &OpenOptions::cache_size, nb::for_setter(nb::arg("value").none()))
      .def_rw("seek_memory", &OpenOptions::seek_memory)
      .def_rw("root", &OpenOptions::root)
      .def_rw("index_dir", &OpenOptions::index_dir)
      .def_rw("suffix", &OpenOptions::suffix)
      .def_rw("separator", &OpenOptions::separator, nb::for_setter(nb::arg("value").none()))
      .def_rw("quoting", &OpenOptions::quoting, nb::for_setter(nb::arg("value").none()))
      .def_rw("encoding", &OpenOptions::encoding)
      .def_rw("header", &OpenOptions::header, nb::for_setter(nb::arg("value").none()))
      .def(
          "set_dtype", [](OpenOptions& self, std::string_view name) { self.dtype = dtype_named(name); }, "name"_a)
      .def(
          "add_field",
          [](OpenOptions& self, const std::string& name, const std::string& stored) {
            self.fields.emplace_back(name, stored);
          },
          "name"_a, "stored"_a)
      .def(
          "add_class",
          [](OpenOptions& self, const nb::bytes& name) { self.classes.emplace_back(name.c_str(), name.size()); },
          "name"_a)
      .def(
          "set_kind",
          [](OpenOptions& self, const std::string& name, std::string_view kind) {
            self.kinds[name] = field_kind_named(kind);
          },
          "name"_a, "kind"_a)
      .def(
          "set_file_system",
          [](OpenOptions& self, const FileSystemHandle& store) { self.filesystem = store.file_system; }, "store"_a)
      .def(
          "set_limits", [](OpenOptions& self, const LimitsArgument& limits) { self.limits = limits_from(limits); },
          "limits"_a);
}

void bind_roles(nb::module_& module) {
  nb::enum_<BoxFormat>(module, "BoxFormat")
      .value("xyxy", BoxFormat::kXyxy)
      .value("xywh", BoxFormat::kXywh)
      .value("cxcywh", BoxFormat::kCxcywh);
  using Names = std::vector<std::string>;
  nb::class_<Roles>(module, "Roles")
      .def(nb::init<decltype(Roles::boxes), Names, Names, Names>(), "boxes"_a, "keypoints"_a, "per_box"_a, "masks"_a)
      .def_ro("boxes", &Roles::boxes)
      .def_ro("keypoints", &Roles::keypoints)
      .def_ro("per_box", &Roles::per_box)
      .def_ro("masks", &Roles::masks);
}

DatasetHandle open_listed(const std::filesystem::path& folder, const nb::list& names,
                          std::vector<std::int64_t> labels) {
  StringList list;
  for (const nb::handle name : names) list.push_back(view_of(name).as_text());
  return {open_files(folder, std::move(list), std::move(labels))};
}

/// Stands for a Python dataset, which the map reads by the sample's index.
class EmptySamples final : public Dataset {
 public:
  explicit EmptySamples(std::uint64_t size) : size_(size) {}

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
  const Kind kind = self.dataset->schema().fields[self.dataset->schema().position_of(name)].kind;
  nb::list strings;
  for (const std::string& string : without_gil([&] { return self.dataset->string_column(name); })) {
    strings.append(to_python(string_value(kind, bytes_of(string))));
  }
  return strings;
}

}  // namespace

void bind_dataset(nb::module_& module) {
  bind_roles(module);
  nb::class_<DatasetHandle>(module, "Dataset")
      .def("size", [](const DatasetHandle& self) { return self.dataset->size(); })
      .def("fields", fields_of)
      .def("classes", classes_of)
      .def(
          "roles",
          [](const DatasetHandle& self, const Roles& more) {
            return roles_of(with_roles(self.dataset->schema(), more));
          },
          "more"_a)
      .def("has_field_order",
           [](const DatasetHandle& self) {
             const std::vector<StoredPart> parts = self.dataset->stored_parts();
             const auto first =
                 std::ranges::find_if(parts, [](const StoredPart& part) { return part.dataset->size() != 0; });
             return self.dataset->size() == 0 || first == parts.end() || first->has_field_order;
           })
      .def(
          "source_version", [](const DatasetHandle& self) { return source_version(*self.dataset); },
          nb::call_guard<NoGil>())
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
      "open_coco_text",
      [](std::string_view json, const OpenOptions& options) { return DatasetHandle{open_coco_text(json, options)}; },
      "json"_a, "options"_a, nb::call_guard<NoGil>());
  module.def(
      "empty_samples", [](std::uint64_t size) { return DatasetHandle{std::make_shared<EmptySamples>(size)}; },
      "size"_a);
  bind_open_options(module);
  module.def("expand_sources", expand_unless_interrupted, "sources"_a, "options"_a);
  module.def("open", open_dataset, "paths"_a, "options"_a, "progress"_a, nb::call_guard<NoGil>());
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
