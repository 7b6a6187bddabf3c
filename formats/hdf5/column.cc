#include "formats/hdf5/column.h"

#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/fields.h"
#include "core/limit_checks.h"
#include "core/text.h"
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
  check_makes_samples(array, has_whole_arrays_);
  if (array.layout == H5D_VIRTUAL) check_virtual_sources(*container, match.dataset, source_->limits);
  const Array::Use use = has_whole_arrays_ ? Array::Use::kManyRows : Array::Use::kSingleRows;
  parts_.push_back({std::make_unique<Array>(container, match.dataset, std::move(array), use, source_->limits),
                    match.capture, match.captured_length});
} catch (const SampleError& error) {
  fail_in_field(match.path, error);
}

Field Column::field_of_part(const Part& part) const {
  const Description& array = part.array->description();
  if (array.element.is_string()) return {.name = field_.name, .kind = Kind::kText};
  if (array.element.of == Class::kOpaque) return {.name = field_.name, .kind = Kind::kBytes};
  return {field_.name, Kind::kArray, array.element.dtype, shape_of_sample(array, has_whole_arrays_, kVaries)};
}

void Column::finish() {
  std::ranges::stable_sort(parts_, natural_less, &Part::capture);
  field_ = field_of_part(parts_[0]);
  std::uint64_t samples = 0;
  for (Part& part : parts_) {
    const Field own = field_of_part(part);
    if (!same_type(field_, own)) {
      fail<SampleError>("The field '{}' cannot join '{}', whose samples are {}, with '{}', whose samples are {}.",
                        field_.name, parts_[0].path(), type_of(field_of_part(parts_[0])), part.path(), type_of(own));
    }
    widen(field_, own.shape);
    part.end = samples += samples_in(part);
    if (samples >> 62 != 0) fail<SampleError>("The shape of '{}' is corrupt.", part.path());
  }
  if (holds_images()) field_ = {.name = field_.name, .kind = Kind::kImage};
}

/// Goes by the first few samples, of which some may be bad.
bool Column::holds_images() const {
  constexpr std::uint64_t kSamplesTried = 4;
  const bool may_be_files = has_whole_arrays_ || parts_[0].array->description().element.varies();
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

void Column::check_matches(const Column& other) const {
  // Where the wildcards of two fields match the same names, those must pair off. A total that agrees proves nothing.
  std::set<std::string_view> captures;
  for (const Part& part : parts_) captures.insert(part.capture);
  const auto is_shared = [&](const Part& part) { return !part.capture.empty() && captures.contains(part.capture); };
  if (std::ranges::any_of(other.parts_, is_shared)) {
    const auto [mine, theirs] = std::ranges::mismatch(
        parts_, other.parts_, [](const Part& a, const Part& b) { return a.capture == b.capture && a.end == b.end; });
    if (mine != parts_.end() && theirs != other.parts_.end() && mine->capture == theirs->capture) {
      fail_on_unequal_lengths(mine->path(), samples_in(*mine), theirs->path(), other.samples_in(*theirs));
    }
    if (mine != parts_.end() || theirs != other.parts_.end()) {
      const bool is_mine =
          theirs == other.parts_.end() || (mine != parts_.end() && natural_less(mine->capture, theirs->capture));
      fail<SampleError>("'{}' has no partner in the field '{}', so the fields would not line up.",
                        (is_mine ? mine : theirs)->path(), is_mine ? other.field_.name : field_.name);
    }
  }
  if (size() != other.size()) fail_on_unequal_lengths(field_.name, size(), other.field_.name, other.size());
}

const Column::Part& Column::part_at(std::uint64_t index) const {
  return *std::ranges::upper_bound(parts_, index, {}, &Part::end);
}

chunks::Rows Column::rows_of(const Part& part, std::uint64_t index) const {
  const std::uint64_t rows = part.array->description().rows();
  return has_whole_arrays_ ? chunks::Rows{0, rows} : chunks::Rows{index - (part.end - rows), 1};
}

void Column::add_requests(ReadContext& context, ReadRequests& requests) const {
  const Part& part = part_at(context.index);
  part.array->add_requests(rows_of(part, context.index), context, requests);
}

Value Column::read(std::size_t position, ReadContext& context) const {
  const Part& part = part_at(context.index);
  try {
    return read_part(part, position, context);
  } catch (const SampleError& error) {
    fail_in_field(part.path(), error);
  }
}

Value Column::read_part(const Part& part, std::size_t position, ReadContext& context) const {
  const Array& array = *part.array;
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
  return Value::array(field_.dtype,
                      shape_of_sample(description, has_whole_arrays_, static_cast<std::int64_t>(bytes.size() / unit)),
                      bytes);
}

std::string Column::key(std::uint64_t index) const {
  const Part& part = part_at(index);
  if (part.capture.empty()) return "";
  const std::string name = part.path().substr(0, part.captured_length);
  return has_whole_arrays_ ? name : fmt::format("{}/{}", name, index - (part.end - samples_in(part)));
}

std::optional<std::uint64_t> Column::first_sample_lost() const {
  for (const Part& part : parts_) {
    const auto row = part.array->chunks() != nullptr ? part.array->chunks()->first_row_lost() : std::nullopt;
    if (row) return part.end - samples_in(part) + (has_whole_arrays_ ? 0 : *row);
  }
  return std::nullopt;
}

}  // namespace dlfeed::formats::hdf5
