#include "dlfeed/writer.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "image/decode.h"
#include "io/compression.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"
#include "python/src/limits_argument.h"
#include "python/src/values.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

/// A name, a plain value, and whether that is an image's bytes.
using Entry = std::tuple<std::string, nb::object, bool>;

void construct(Writer* self, const std::filesystem::path& path, bool overwrite, const std::string& compress,
               const std::vector<nb::bytes>& classes, const LimitsArgument& limits, bool seek_index, bool append,
               const Roles& roles) {
  WriterOptions options = {.overwrite = overwrite,
                           .compress = io::compression_named(compress),
                           .limits = limits_from(limits),
                           .seek_index = seek_index,
                           .append = append,
                           .progress =
                               [](const Progress& now) {
                                 if (now.done % 256 == 0) check_signals();
                               },
                           .roles = roles};
  for (const nb::bytes& name : classes) options.classes.emplace_back(view_of(name).as_text());
  const NoGil released;
  new (self) Writer(path, options);
}

void write(Writer& self, const std::vector<Entry>& entries, const std::optional<nb::bytes>& key) {
  Sample sample;
  for (const auto& [name, plain, is_image] : entries) {
    const Value value = view_of(plain);
    sample.set(name, is_image ? Value::image(value.data()) : value);
  }
  const std::optional<std::string_view> key_text = key ? std::optional(view_of(*key).as_text()) : std::nullopt;
  const NoGil released;
  self.write(sample, key_text);
}

}  // namespace

void bind_writer(nb::module_& module) {
  nb::class_<Writer>(module, "Writer")
      .def("__init__", construct, "path"_a, "overwrite"_a, "compress"_a, "classes"_a, "limits"_a, "seek_index"_a,
           "append"_a, "roles"_a)
      .def("write", write, "entries"_a, "key"_a.none())
      .def("commit", &Writer::commit, nb::call_guard<NoGil>());
  module.def(
      "is_image", [](const nb::bytes& bytes) { return image::is_image(view_of(bytes).data()); }, "data"_a);
}

}  // namespace dlfeed::python
