#include "formats/hdf5/column.h"

#include <algorithm>

#include "core/boxes.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "formats/candidates.h"
#include "formats/hdf5/virtual_sources.h"

namespace dlfeed::formats::hdf5 {
namespace {

using Class = Element::Class;

/// `first` is the length of a variable-length sequence.
Shape shape_of_sample(const Description& array, bool is_read_whole, std::int64_t first) {
  Shape shape;
  if (array.element.varies()) {
    shape.push_back(first);
  } else {
    for (std::size_t axis = is_read_whole ? 0 : 1; axis < array.shape.size(); ++axis)
      shape.push_back(static_cast<std::int64_t>(array.shape[axis]));
  }
  for (const hsize_t length : array.element.axes) shape.push_back(static_cast<std::int64_t>(length));
  return shape;
}

Field type_of_samples(const Description& array, bool is_read_whole) {
  if (array.element.is_string()) return {.kind = Kind::kText};
  if (array.element.of == Class::kOpaque) return {.kind = Kind::kBytes};
  return {.dtype = array.element.dtype, .shape = shape_of_sample(array, is_read_whole, kVaries)};
}

}  // namespace

void check_makes_samples(const Description& array, bool is_read_whole) {
  if (!is_read_whole && array.shape.empty())
    fail<SampleError>("It is a scalar, with no axis of samples. With `**`, each match is one sample.");
  if (array.element.of == Class::kNumbers) return;
  if (is_read_whole && product(array.shape) != 1)
    fail<SampleError>("It holds {}, and one sample can have only one of those. Use `*` to make each row a sample.",
                      array.type());
  if (array.elements_in_row() != 1 && !array.string_in_row) {
    fail<SampleError>(
        "It holds {}, and a field can have only one of those in each sample. Ask for one, by adding '/0' to the name.",
        array.type());
  }
}

void Column::add(const std::shared_ptr<Container>& container, const Match& match) try {
  if (match.dataset < 0) fail<SampleError>("It is a link to something that is missing.");
  Description array = describe(match.dataset, match.path, match.part, source_->limits);
  const bool is_read_whole = joined_.has_whole_arrays();
  check_makes_samples(array, is_read_whole);
  if (array.layout == H5D_VIRTUAL) check_virtual_sources(*container, match.dataset, source_->limits);
  joined_.add({match.path, match.capture, match.captured_length, is_read_whole ? 1 : array.rows(),
               type_of_samples(array, is_read_whole)});
  has_boxes_ = has_boxes_ && array.element.of == Class::kNumbers && array.element.axes.empty() && !array.shape.empty();
  const Array::Use use = is_read_whole ? Array::Use::kManyRows : Array::Use::kSingleRows;
  arrays_.push_back(std::make_unique<Array>(container, match.dataset, std::move(array), use, source_->limits));
} catch (const SampleError& error) {
  fail_in_field(match.path, error);
}

void Column::finish() {
  field_ = joined_.finish();
  if (holds_images()) field_ = {.name = field_.name, .kind = Kind::kImage};
  has_boxes_ = has_boxes_ && field_.kind == Kind::kArray;
}

/// Goes by the first few samples, of which some may be bad.
bool Column::holds_images() const {
  constexpr std::uint64_t kSamplesTried = 4;
  const bool may_be_files = joined_.has_whole_arrays() || array_of(joined_.parts()[0]).description().element.varies();
  if (field_.kind == Kind::kArray && (!may_be_files || field_.dtype != DType::kUInt8 || field_.shape.size() != 1))
    return false;
  Scratch scratch;
  for (std::uint64_t index = 0; index < std::min(size(), kSamplesTried); ++index, scratch.reset()) {
    try {
      ReadContext context = {.index = index, .wanted = {}, .values = {}, .scratch = scratch};
      if (source_->is_image(read(0, context).data())) return true;
    } catch (const SampleError&) {
      // It is reported when it is read.
    }
  }
  return false;
}

chunks::Rows Column::rows_of(const Part& part, std::uint64_t index) const {
  return joined_.has_whole_arrays() ? chunks::Rows{0, array_of(part).description().rows()}
                                    : chunks::Rows{index - part.first(), 1};
}

void Column::add_requests(ReadContext& context, ReadRequests& requests) const {
  const Part& part = joined_.part_at(context.index);
  array_of(part).add_requests(rows_of(part, context.index), context, requests);
}

Value Column::read(std::size_t position, ReadContext& context) const {
  const Part& part = joined_.part_at(context.index);
  try {
    return read_part(part, position, context);
  } catch (const SampleError& error) {
    fail_in_field(part.path, error);
  }
}

std::optional<Shape> Column::shape_of(ReadContext& context) const {
  const Part& part = joined_.part_at(context.index);
  Shape shape = part.type.shape;
  if (!has_varying_axis(shape)) return shape;
  const std::optional<std::uint32_t> length =
      array_of(part).length_of_varying(rows_of(part, context.index).first, context);
  if (!length) return std::nullopt;
  shape[0] = *length;
  return shape;
}

void Column::read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const {
  const Part& part = joined_.part_at(box.start[0]);
  try {
    array_of(part).read_box(joined_.box_in_array(part, box), into, context);
  } catch (const SampleError& error) {
    fail_in_field(part.path, error);
  }
}

void Column::locate_box(const Box& box, ReadContext& context, ReadRequests& requests) const {
  const Part& part = joined_.part_at(box.start[0]);
  array_of(part).locate_box(joined_.box_in_array(part, box), context, requests);
}

Value Column::read_part(const Part& part, std::size_t position, ReadContext& context) const {
  const Array& array = array_of(part);
  const Description& description = array.description();
  const chunks::Rows rows = rows_of(part, context.index);
  Bytes bytes;
  if (description.element.of == Class::kNumbers) {
    const std::uint64_t size = product(std::array<hsize_t, 1>{rows.count}, array.row_bytes());
    check_sample_bytes(size, source_->limits);
    const std::span<std::byte> room = context.room_for(position, size);
    array.read_numbers(rows, room, context);
    bytes = room;
  } else {
    bytes = array.read_string(rows.first, context);
  }
  if (field_.kind != Kind::kArray) return string_value(field_.kind, bytes);
  const std::uint64_t unit =
      description.element.varies() ? product(description.element.axes, size_of(field_.dtype)) : 1;
  return Value::array(
      field_.dtype,
      shape_of_sample(description, joined_.has_whole_arrays(), static_cast<std::int64_t>(bytes.size() / unit)), bytes);
}

std::optional<std::uint64_t> Column::first_sample_lost() const {
  for (const Part& part : joined_.parts()) {
    const auto row = array_of(part).chunks() != nullptr ? array_of(part).chunks()->first_row_lost() : std::nullopt;
    if (row) return part.first() + (joined_.has_whole_arrays() ? 0 : *row);
  }
  return std::nullopt;
}

}  // namespace dlfeed::formats::hdf5
