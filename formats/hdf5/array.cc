#include "formats/hdf5/array.h"

#include "formats/hdf5/chunk_index.h"

#include <cstring>

#include "core/boxes.h"
#include "core/byte_order.h"
#include "core/fail.h"
#include "core/limit_checks.h"

namespace dlfeed::formats::hdf5 {
namespace {

using Class = Element::Class;

std::size_t element_bytes(const Element& element) { return element.varies() ? Heap::kReferenceBytes : element.bytes; }

std::unique_ptr<chunks::ChunkedArray> locate(Container& container, hid_t dataset, const Description& array,
                                             bool has_heap) {
  if (array.element.needs_conversion || !array.member.empty() || (array.element.varies() && !has_heap)) return nullptr;
  return index_chunks(container, dataset, array, element_bytes(array.element));
}

chunks::Rows rows_of_box(const Box& box) {
  return {static_cast<std::uint64_t>(box.start[0]), static_cast<std::uint64_t>(box.size[0])};
}

/// Removes a fixed-length string's padding, as h5py does.
Bytes without_padding(Bytes string, H5T_str_t padding) {
  std::string_view text = text_of(string);
  if (padding == H5T_STR_NULLTERM) text = text.substr(0, text.find('\0'));
  if (padding == H5T_STR_SPACEPAD) text = text.substr(0, text.find_last_not_of(' ') + 1);
  return bytes_of(text.substr(0, text.find_last_not_of('\0') + 1));
}

}  // namespace

Array::Array(std::shared_ptr<Container> container, hid_t dataset, Description description, Use use,
             const Limits& limits)
    : description_(std::move(description)),
      limits_(limits),
      heap_(description_.element.varies() ? Heap::of(dataset) : std::nullopt),
      chunks_(locate(*container, dataset, description_, heap_.has_value())),
      library_(std::move(container), description_, limits),
      row_bytes_(product(std::array<hsize_t, 1>{description_.elements_in_row()}, element_bytes(description_.element))),
      kept_(use == Use::kSingleRows ? description_.rows() : 0, row_bytes_) {}

std::string Array::storage() const {
  Shape chunk;
  for (const hsize_t length : description_.chunk) chunk.push_back(static_cast<std::int64_t>(length));
  const H5D_layout_t layout = description_.layout;
  std::string text = layout == H5D_CHUNKED   ? "chunks of " + to_string(chunk)
                     : layout == H5D_COMPACT ? "compact"
                     : layout == H5D_VIRTUAL ? "virtual"
                                             : "contiguous";
  for (const chunks::Filter& filter : description_.filters) text.append(", ").append(filter_name(filter));
  return chunks_ ? text : text + "; read through the HDF5 library, on one thread at a time";
}

void Array::load_elements(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const {
  if (is_direct(rows)) return chunks_->read(rows, into, context);
  // The library gives pointers in place of references. `read_varying` asks it itself, for one row.
  if (description_.element.varies()) fail<SampleError>("Some of its chunks are missing.");
  library_.read(rows, into, context);
}

void Array::load_to_keep(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const {
  // Once a second piece is wanted, a shuffled batch soon wants them all.
  constexpr std::uint64_t kLargestAtOnce = std::uint64_t{16} << 20;
  if (chunks_ && rows.count > 1) {
    const bool wants_all = ++pieces_loaded_ == 2 && description_.rows() <= kLargestAtOnce / row_bytes_;
    chunks_->prefetch_if_remote(rows);
    if (wants_all) chunks_->prefetch_if_remote({0, description_.rows()});
  }
  load_elements(rows, into, context);
}

void Array::read_elements(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const {
  const auto load = [&](std::uint64_t first, std::uint64_t count, std::span<std::byte> to) {
    load_to_keep({first, count}, to, context);
  };
  if (into.empty()) return;
  may_be_kept(rows) ? kept_.read(rows.first, into, load, context.io) : load_elements(rows, into, context);
}

void Array::add_requests(chunks::Rows rows, ReadContext& context, ReadRequests& requests) const {
  if (rows.count == 0 || !is_direct(rows) || rows.count * row_bytes_ > limits_.sample_bytes) return;
  const auto load = [&](std::uint64_t first, std::uint64_t count, std::span<std::byte> to) {
    load_to_keep({first, count}, to, context);
  };
  if (!may_be_kept(rows) || !kept_.keeps(rows.first, load, context.io)) chunks_->add_requests(rows, requests);
  if (!description_.element.varies()) return;
  const std::span<std::byte> references = context.scratch.allocate(row_bytes_);
  read_elements({rows.first, 1}, references, context);
  const std::size_t place = description_.string_in_row.value_or(0) * Heap::kReferenceBytes;
  heap_->add_requests(references.subspan(place),
                      product(description_.element.axes, size_of(description_.element.dtype)), context.io, requests);
}

void Array::read_numbers(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const {
  read_elements(rows, into, context);
  if (description_.element.is_big_endian) swap_byte_order(into, description_.element.dtype);
}

void Array::read_piece(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const {
  load_to_keep(rows, into, context);
  if (description_.element.is_big_endian) swap_byte_order(into, description_.element.dtype);
}

bool Array::has_whole_rows(const Box& box) const {
  return product(box.size) == box.size[0] * description_.elements_in_row();
}

void Array::read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const {
  const chunks::Rows rows = rows_of_box(box);
  const DType dtype = description_.element.dtype;
  if (has_whole_rows(box)) return read_numbers(rows, into, context);
  if (chunks_ && chunks_->has_box(box)) {
    chunks_->read_box(box, into, context);
    if (description_.element.is_big_endian) swap_byte_order(into, dtype);
    return;
  }
  check_sample_bytes(product(std::array{rows.count}, row_bytes_), limits_);
  const std::span<std::byte> whole_rows = context.scratch.allocate(rows.count * row_bytes_);
  read_numbers(rows, whole_rows, context);
  Shape shape = {box.size[0]};
  for (const hsize_t length : std::span(description_.shape).subspan(1))
    shape.push_back(static_cast<std::int64_t>(length));
  copy_box(whole_rows, shape, box_of_samples(0, rows.count, box_in_sample(box)), size_of(dtype), into);
}

void Array::locate_box(const Box& box, ReadContext& context, ReadRequests& requests) const {
  if (has_whole_rows(box)) return add_requests(rows_of_box(box), context, requests);
  if (chunks_) chunks_->locate_box(box, requests);
}

std::optional<std::uint32_t> Array::length_of_varying(std::uint64_t row, ReadContext& context) const {
  if (!is_direct({row, 1})) return std::nullopt;
  const std::span<std::byte> references = context.scratch.allocate(row_bytes_);
  read_elements({row, 1}, references, context);
  return load<std::uint32_t>(references, description_.string_in_row.value_or(0) * Heap::kReferenceBytes);
}

std::span<std::byte> Array::read_varying(std::uint64_t row, ReadContext& context) const {
  const Element& element = description_.element;
  const std::uint64_t place = description_.string_in_row.value_or(0);
  const std::size_t unit = product(element.axes, size_of(element.dtype));
  const std::span<std::byte> elements = context.scratch.allocate(row_bytes_);
  if (is_direct({row, 1})) {
    read_elements({row, 1}, elements, context);
    return heap_->read(elements.subspan(place * Heap::kReferenceBytes), unit, limits_, context);
  }
  library_.read({row, 1}, elements, context);
  if (element.of == Class::kVaryingString) {
    char* const string = load<char*>(elements, place * sizeof(char*));
    return std::as_writable_bytes(std::span(string, string == nullptr ? 0 : std::strlen(string)));
  }
  const auto sequence = load<hvl_t>(elements, place * sizeof(hvl_t));
  return {static_cast<std::byte*>(sequence.p), sequence.len * unit};
}

Bytes Array::read_string(std::uint64_t row, ReadContext& context) const {
  const Element& element = description_.element;
  check_sample_bytes(row_bytes_, limits_);
  if (element.varies()) {
    const std::span<std::byte> value = read_varying(row, context);
    if (element.is_big_endian) swap_byte_order(value, element.dtype);
    return element.of == Class::kVaryingString ? without_padding(value, H5T_STR_NULLTERM) : value;
  }
  const std::span<std::byte> elements = context.scratch.allocate(row_bytes_);
  read_elements({row, 1}, elements, context);
  const Bytes value = elements.subspan(description_.string_in_row.value_or(0) * element.bytes, element.bytes);
  return element.of == Class::kFixedString ? without_padding(value, element.padding) : value;
}

}  // namespace dlfeed::formats::hdf5
