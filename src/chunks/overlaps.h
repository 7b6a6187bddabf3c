#pragma once

#include "core/boxes.h"

namespace dlfeed::chunks {

/// The part of a box that lies in one chunk of an array.
struct Overlap {
  /// The chunk's place in the grid, and its number in row-major order.
  Shape coordinates;
  std::uint64_t number = 0;
  /// The part, counted from the chunk's corner.
  Box in_chunk;
  /// Where the part starts, counted from the box's corner.
  Shape in_box;
  /// Whether the array has nothing else in the chunk.
  bool is_whole = true;
};

template <typename Visit>
void for_each_overlap(const Box& box, const Shape& shape, const Shape& chunk, const Visit& visit) {
  Overlap overlap = {.coordinates = shape, .in_chunk = box, .in_box = shape};
  for_each_tile(box, chunk, [&](const Box& part) {
    overlap.number = 0;
    overlap.is_whole = true;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      overlap.coordinates[axis] = part.start[axis] / chunk[axis];
      overlap.number = overlap.number * divide_up(shape[axis], chunk[axis]) + overlap.coordinates[axis];
      const std::int64_t corner = overlap.coordinates[axis] * chunk[axis];
      overlap.in_chunk.start[axis] = part.start[axis] - corner;
      overlap.in_chunk.size[axis] = part.size[axis];
      overlap.in_box[axis] = part.start[axis] - box.start[axis];
      overlap.is_whole = overlap.is_whole && part.size[axis] == std::min(chunk[axis], shape[axis] - corner);
    }
    visit(overlap);
  });
}

}  // namespace dlfeed::chunks
