#include "core/boxes.h"

#include <numeric>

namespace dlfeed {
namespace {

template <std::size_t kBytes>
void copy_elements(const StridedCopy::Axis axis, const std::byte* from, std::byte* to) {
  for (std::int64_t i = 0; i < axis.length; ++i)
    std::memcpy(to + i * axis.to_stride, from + i * axis.from_stride, kBytes);
}

}  // namespace

StridedCopy::StridedCopy(std::size_t element_bytes, const Shape& size, const Shape& from_strides,
                         const Shape& to_strides)
    : StridedCopy(element_bytes) {
  for (std::size_t axis = size.size(); axis-- > 0;) add_outer({size[axis], from_strides[axis], to_strides[axis]});
}

void StridedCopy::add_outer(const Axis& axis) {
  if (rank_ == 0 && axis.from_stride == run_ && axis.to_stride == run_) {
    run_ *= axis.length;
  } else if (axis.length != 1) {
    axes_[rank_++] = axis;
  }
}

void StridedCopy::copy(std::size_t levels, const std::byte* from, std::byte* to) const {
  if (levels == 0) return copy_bytes({from, static_cast<std::size_t>(run_)}, to);
  const Axis& axis = axes_[levels - 1];
  // A call for each element would take most of the time.
  if (levels == 1 && run_ == 1) return copy_elements<1>(axis, from, to);
  if (levels == 1 && run_ == 2) return copy_elements<2>(axis, from, to);
  if (levels == 1 && run_ == 4) return copy_elements<4>(axis, from, to);
  if (levels == 1 && run_ == 8) return copy_elements<8>(axis, from, to);
  for (std::int64_t i = 0; i < axis.length; ++i) copy(levels - 1, from + i * axis.from_stride, to + i * axis.to_stride);
}

Shape strides_of(const Shape& shape, std::size_t element_bytes) {
  Shape strides = shape;
  for (std::size_t axis = shape.size(), stride = element_bytes; axis-- > 0; stride *= shape[axis])
    strides[axis] = static_cast<std::int64_t>(stride);
  return strides;
}

std::int64_t offset_of(const Shape& place, const Shape& strides) {
  return std::inner_product(place.begin(), place.end(), strides.begin(), std::int64_t{0});
}

Shape with_first_axis(std::int64_t length, const Shape& others) {
  Shape shape = {length};
  for (const std::int64_t other : others) shape.push_back(other);
  return shape;
}

Shape without_first_axis(const Shape& shape) {
  Shape others;
  for (std::size_t axis = 1; axis < shape.size(); ++axis) others.push_back(shape[axis]);
  return others;
}

Box whole_box(const Shape& shape) {
  Box box = {shape, shape};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) box.start[axis] = 0;
  return box;
}

Box box_of_samples(std::uint64_t first, std::uint64_t count, const Box& in_sample) {
  return {with_first_axis(static_cast<std::int64_t>(first), in_sample.start),
          with_first_axis(static_cast<std::int64_t>(count), in_sample.size)};
}

Box box_in_sample(const Box& box) { return {without_first_axis(box.start), without_first_axis(box.size)}; }

void copy_box(Bytes array, const Shape& shape, const Box& box, std::size_t element_bytes, std::span<std::byte> into) {
  if (into.empty()) return;
  const Shape strides = strides_of(shape, element_bytes);
  StridedCopy(element_bytes, box.size, strides, strides_of(box.size, element_bytes))(
      &array[offset_of(box.start, strides)], into.data());
}

}  // namespace dlfeed
