#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/format.h"
#include "formats/hdf5/array.h"
#include "formats/hdf5/search.h"
#include "formats/joined_arrays.h"

namespace dlfeed::formats::hdf5 {

/// One field of a file that others wrote: the rows of one array or of several, or many arrays that are a sample each.
class Column {
 public:
  /// `source` must outlive it.
  Column(std::string name, bool has_whole_arrays, const Source& source)
      : joined_(std::move(name), has_whole_arrays), source_(&source) {}

  /// Adds an array. It must be called during a `Container::Visit`.
  void add(const std::shared_ptr<Container>& container, const Match& match);
  /// After the last `add`: puts the arrays in natural order, and settles the field's type.
  void finish();

  bool empty() const { return arrays_.empty(); }
  const Field& field() const { return field_; }
  const JoinedArrays& joined() const { return joined_; }
  std::uint64_t size() const { return joined_.size(); }

  Value read(std::size_t position, ReadContext& context) const;
  void add_requests(ReadContext& context, ReadRequests& requests) const;

  /// As those of a Dataset. A box lies within one array.
  bool has_boxes() const { return has_boxes_; }
  std::optional<Shape> shape_of(ReadContext& context) const;
  void read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const;
  void locate_box(const Box& box, ReadContext& context, ReadRequests& requests) const;

  /// The first array, whose chunks stand for those of all; null where arrays are read whole.
  const Array* typical_array() const { return joined_.has_whole_arrays() ? nullptr : &array_of(joined_.parts()[0]); }
  std::string storage() const { return array_of(joined_.parts()[0]).storage(); }
  /// The first sample that reaches beyond the end of its file.
  std::optional<std::uint64_t> first_sample_lost() const;

 private:
  using Part = JoinedArrays::Part;

  const Array& array_of(const Part& part) const { return *arrays_[part.number]; }
  chunks::Rows rows_of(const Part& part, std::uint64_t index) const;
  bool holds_images() const;
  Value read_part(const Part& part, std::size_t position, ReadContext& context) const;

  JoinedArrays joined_;
  const Source* source_;
  Field field_;
  std::vector<std::unique_ptr<Array>> arrays_;
  bool has_boxes_ = true;
};

/// Throws a SampleError that says why the array, or each of its rows, cannot be one value.
void check_makes_samples(const Description& array, bool is_read_whole);

}  // namespace dlfeed::formats::hdf5
