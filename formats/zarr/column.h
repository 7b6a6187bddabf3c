#pragma once

#include <deque>

#include "formats/joined_arrays.h"
#include "formats/zarr/array.h"
#include "formats/zarr/hierarchy.h"

namespace dlfeed::formats::zarr {

/// One field: the rows of one array or of several, or many arrays that are a sample each.
class Column {
 public:
  /// Takes the arrays whose paths fit `pattern`, in which `*` is any part of one name, and `**` any number of groups,
  /// or at the end any array under them. The references must outlive it.
  Column(const std::string& name, const std::string& pattern, Hierarchy& hierarchy, const std::string& root_file,
         const Source& source);

  /// If so, nothing else may be called.
  bool empty() const { return arrays_.empty(); }
  const Field& field() const { return field_; }
  const JoinedArrays& joined() const { return joined_; }
  /// That of the first array, which stands for all.
  const Layout& layout() const { return arrays_[joined_.parts()[0].number].layout(); }

  Value read(std::size_t position, ReadContext& context) const;
  void locate(ReadContext& context, ReadRequests& requests) const;

  /// As those of a Dataset. A box lies within one array.
  bool has_boxes() const { return field_.kind == Kind::kArray && !layout().is_scalar; }
  void read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const;
  void locate_box(const Box& box, ReadContext& context, ReadRequests& requests) const;

 private:
  using Part = JoinedArrays::Part;

  Box box_of_sample(const Part& part, std::uint64_t index) const;
  bool holds_images() const;

  const Source& source_;
  JoinedArrays joined_;
  std::deque<Array> arrays_;
  Field field_;
};

/// Throws a SampleError that says why the array, or each of its rows, cannot be one value.
void check_makes_samples(const Layout& layout, bool is_read_whole);

}  // namespace dlfeed::formats::zarr
