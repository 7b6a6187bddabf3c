#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <deque>

#include "dataset/open.h"
#include "dlfeed/from_table.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

/// The structs of Arrow's C data interface, for the `Array`s of `dlfeed._columns`.
class ExportedArrays {
 public:
  explicit ExportedArrays(nb::handle root) : owner_(share(nb::borrow(root))) {}

  /// Also describes the array in `field`.
  ArrowArray* add(nb::handle array, tables::ArrowField& field) {
    field.name = nb::cast<std::string>(array.attr("name"));
    field.format = nb::cast<std::string>(array.attr("format"));
    Exported& node = nodes_.emplace_back();
    for (const nb::handle buffer : array.attr("buffers"))
      node.buffers.push_back(buffer.is_none() ? nullptr
                                              : nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(buffer, false).data());
    for (const nb::handle child : array.attr("children"))
      node.children.push_back(add(child, field.children.emplace_back()));
    node.array.length = nb::cast<std::int64_t>(array.attr("length"));
    node.array.null_count = -1;
    node.array.n_buffers = std::ssize(node.buffers);
    node.array.buffers = node.buffers.data();
    node.array.n_children = std::ssize(node.children);
    node.array.children = node.children.data();
    return &node.array;
  }

 private:
  struct Exported {
    ArrowArray array{};
    std::vector<const void*> buffers;
    std::vector<ArrowArray*> children;
  };

  SharedObject owner_;
  std::deque<Exported> nodes_;
};

DatasetHandle from_arrays(nb::handle root, const OpenOptions& options) {
  const auto arrays = std::make_shared<ExportedArrays>(root);
  formats::arrow::MemoryTable table;
  table.batches.emplace_back(arrays, arrays->add(root, table.schema));
  return {without_gil([&] { return open_in_memory(std::move(table), options); })};
}

DatasetHandle from_stream(nb::handle capsule, const OpenOptions& options) {
  auto* const stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw nb::python_error();
  return {without_gil([&] { return from_table(stream, options); })};
}

}  // namespace

void bind_table(nb::module_& module) {
  module.def("from_arrow_arrays", from_arrays, "root"_a, "options"_a);
  module.def("from_arrow_stream", from_stream, "capsule"_a, "options"_a);
}

}  // namespace dlfeed::python
