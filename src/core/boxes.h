#pragma once

#include <array>

#include "core/bytes.h"
#include "dlfeed/dataset.h"

/// Parts of arrays in memory. Strides are in bytes.
namespace dlfeed {

/// Copies elements from one array to another. Its axes are added from the innermost outwards.
class StridedCopy {
 public:
  struct Axis {
    std::int64_t length;
    std::int64_t from_stride;
    std::int64_t to_stride;
  };

  explicit StridedCopy(std::size_t element_bytes) : run_(static_cast<std::int64_t>(element_bytes)) {}
  StridedCopy(std::size_t element_bytes, const Shape& size, const Shape& from_strides, const Shape& to_strides);

  void add_outer(const Axis& axis);
  /// Both point at the first element.
  void operator()(const std::byte* from, std::byte* to) const { copy(rank_, from, to); }

 private:
  void copy(std::size_t levels, const std::byte* from, std::byte* to) const;

  /// Without those that have been joined into the run.
  std::array<Axis, Shape::kMaxRank> axes_;
  std::size_t rank_ = 0;
  /// The bytes that lie end to end in both arrays.
  std::int64_t run_;
};

/// Those of row-major order.
Shape strides_of(const Shape& shape, std::size_t element_bytes);
std::int64_t offset_of(const Shape& place, const Shape& strides);

Shape with_first_axis(std::int64_t length, const Shape& others);
Shape without_first_axis(const Shape& shape);
inline bool has_varying_axis(const Shape& shape) { return std::ranges::count(shape, kVaries) != 0; }

/// All of an array of that shape.
Box whole_box(const Shape& shape);
/// The box `in_sample` of each of some samples.
Box box_of_samples(std::uint64_t first, std::uint64_t count, const Box& in_sample);
/// The box that `box_of_samples` was given.
Box box_in_sample(const Box& box);

/// Fills `into` with a box of a row-major array.
void copy_box(Bytes array, const Shape& shape, const Box& box, std::size_t element_bytes, std::span<std::byte> into);

/// Calls `visit` with the part of the box in each tile that it meets, in row-major order. Tiles start at the multiples
/// of `tile`. The box is not empty.
template <typename Visit>
void for_each_tile(const Box& box, const Shape& tile, const Visit& visit) {
  Box part = box;
  const auto enter = [&](std::size_t axis, std::int64_t start) {
    part.start[axis] = start;
    part.size[axis] = std::min(tile[axis] - start % tile[axis], box.start[axis] + box.size[axis] - start);
  };
  for (std::size_t axis = 0; axis < tile.size(); ++axis) enter(axis, box.start[axis]);
  const auto advance = [&] {
    for (std::size_t axis = tile.size(); axis-- > 0;) {
      const std::int64_t next = part.start[axis] + part.size[axis];
      const bool is_inside = next < box.start[axis] + box.size[axis];
      enter(axis, is_inside ? next : box.start[axis]);
      if (is_inside) return true;
    }
    return false;
  };
  do {
    visit(part);
  } while (advance());
}

}  // namespace dlfeed
