#pragma once

#include <array>
#include <cstdint>

#include "image/row_sink.h"
#include "image/target.h"

namespace dlfeed::image {

/// An image of uint8 that can be changed in place, with a plane for each channel. Rows follow each other with no gap,
/// and after each plane there is room for a vector that runs over.
struct Planes : Band {
  /// Allocates planes with the channels and colour of `like`.
  Planes(Size size, const Pixels& like, Scratch& scratch) : Band{like} {
    width = size.width;
    height = size.height;
    stride = static_cast<std::size_t>(width);
    plane_stride = round_up(area() + kBandSlack, Scratch::kAlignment);
    bytes = scratch.allocate<std::uint8_t>(plane_stride * static_cast<std::size_t>(channels)).data();
    data = reinterpret_cast<const std::byte*>(bytes);
  }

  std::size_t area() const { return stride * static_cast<std::size_t>(height); }
  std::uint8_t* plane(int channel, int y = 0) const { return bytes + channel * plane_stride + y * stride; }
  Target target() const {
    return {.data = reinterpret_cast<std::byte*>(bytes), .planar = true, .plane_stride = plane_stride};
  }

  std::uint8_t* bytes = nullptr;
};

}  // namespace dlfeed::image
