#include "formats/hdf5/description.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "core/text.h"
#include "dlfeed/shape.h"

namespace dlfeed::formats::hdf5 {
namespace {

chunks::Filter filter_at(hid_t creation, unsigned position) {
  std::array<unsigned, 1> values{};
  std::size_t count = values.size();
  std::array<char, 64> name{};
  unsigned flags = 0;
  const int id =
      checked(H5Pget_filter2(creation, position, &flags, &count, values.data(), name.size() - 1, name.data(), nullptr));
  chunks::Filter filter = {id, values[0], name.data()};
  if (!is_supported(filter) && H5Zfilter_avail(id) <= 0) {
    fail<SampleError>(
        "It needs the unknown filter {} ({}). Set HDF5_PLUGIN_PATH to a folder with that plugin, or rewrite it with "
        "h5repack.",
        id, filter.name.substr(0, filter.name.find(';')));
  }
  return filter;
}

void describe_storage(hid_t dataset, Description& array, const Limits& limits) {
  const Id creation(H5Dget_create_plist(dataset));
  array.layout = checked(H5Pget_layout(creation));
  const std::uint64_t element_bytes = H5Tget_size(Id(H5Dget_type(dataset)));
  check_sample_bytes(element_bytes, limits);
  // The library would read past it. What varies has another size in the file than in memory.
  if (array.layout == H5D_COMPACT &&
      H5Dget_storage_size(dataset) < product(array.shape, array.element.varies() ? 1 : element_bytes)) {
    fail<SampleError>("It is corrupt: it has fewer bytes than its shape needs.");
  }
  if (array.layout != H5D_CHUNKED) return;
  array.chunk.resize(array.shape.size());
  const int rank = static_cast<int>(array.shape.size());
  if (rank == 0 || H5Pget_chunk(creation, rank, array.chunk.data()) != rank || product(array.chunk) == 0) {
    fail<SampleError>("The shape of its chunks is corrupt.");
  }
  if (const std::uint64_t bytes = product(array.chunk, element_bytes); bytes > limits.sample_bytes) {
    fail<SampleError>("Its chunks have {} bytes, {}", bytes, over_limit("sample_bytes", limits.sample_bytes));
  }
  const auto filters = static_cast<unsigned>(checked(H5Pget_nfilters(creation)));
  for (unsigned position = 0; position < filters; ++position) array.filters.push_back(filter_at(creation, position));
}

}  // namespace

Lengths shape_of(hid_t dataset) {
  const Id space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) fail<SampleError>("It is empty: it has no shape, and no values.");
  Lengths shape(checked(H5Sget_simple_extent_ndims(space)));
  Lengths largest(shape.size());
  checked(H5Sget_simple_extent_dims(space, shape.data(), largest.data()));
  if (!std::ranges::equal(shape, largest, std::less_equal<>()) || product(shape) >> 60 != 0)
    fail<SampleError>("Its shape is corrupt.");
  return shape;
}

std::uint64_t Description::elements_in_row() const { return shape.empty() ? 1 : product(std::span(shape).subspan(1)); }

std::string Description::type() const {
  Shape lengths;
  for (const hsize_t length : shape) lengths.push_back(static_cast<std::int64_t>(length));
  const std::string_view name = element.is_string()                     ? "strings"
                                : element.of == Element::Class::kOpaque ? "bytes"
                                                                        : name_of(element.dtype);
  return fmt::format("{}{} {}", element.of == Element::Class::kVaryingNumbers ? "variable-length " : "", name,
                     to_string(lengths));
}

Description describe(hid_t dataset, std::string path, const std::string& part, const Limits& limits) {
  Description array = {.path = std::move(path), .shape = shape_of(dataset)};
  Id type(H5Dget_type(dataset));
  if (!part.empty() && H5Tget_class(type) == H5T_COMPOUND) {
    const int member = H5Tget_member_index(type, part.c_str());
    if (member < 0) fail<SampleError>("Its compound type has no member '{}'.", part);
    type = Id(H5Tget_member_type(type, static_cast<unsigned>(member)));
    array.member = part;
  }
  array.element = element_of(type);
  if (array.element.bytes == 0) fail<SampleError>("Its type is corrupt.");
  if (array.shape.size() + array.element.axes.size() >= Shape::kMaxRank)
    fail<SampleError>("It has more than {} axes.", Shape::kMaxRank - 1);
  if (!part.empty() && array.member.empty()) {
    array.string_in_row = parse_number(part);
    if (array.element.of == Element::Class::kNumbers ||
        array.string_in_row.value_or(array.elements_in_row()) >= array.elements_in_row()) {
      fail<SampleError>("It is an array of {}, and has no part '{}'.", array.type(), part);
    }
  }
  describe_storage(dataset, array, limits);
  return array;
}

}  // namespace dlfeed::formats::hdf5
