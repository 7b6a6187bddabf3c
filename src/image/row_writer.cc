#include "image/row_writer.h"

#include <algorithm>
#include <cstring>

namespace dlfeed::image {

RowWriter::RowWriter(Size size, std::size_t channels, const Target& target, const Kernels& kernels, Scratch& scratch)
    : target_(target),
      kernels_(kernels),
      width_(static_cast<std::size_t>(size.width)),
      channels_(channels),
      plane_stride_(target.plane_stride != 0 ? target.plane_stride : width_ * size.height * size_of(target.dtype)),
      room_stride_(round_up(width_, Scratch::kAlignment)),
      room_(scratch.allocate<std::uint8_t>(channels * room_stride_).data()),
      merged_(scratch.allocate<std::uint8_t>(channels * width_).data()),
      reversed_(scratch.allocate<std::uint8_t>(target.reverses_channels ? channels * room_stride_ : 0).data()),
      subtract_(for_each_element(target.subtract, scratch)),
      multiply_(for_each_element(target.multiply, scratch)) {}

/// The channels' numbers again and again, one for each element of a row.
const float* RowWriter::for_each_element(std::span<const float> by_channel, Scratch& scratch) const {
  const std::span<float> repeated = scratch.allocate<float>(width_ * by_channel.size());
  for (std::size_t c = 0; c < by_channel.size(); ++c) {
    if (is_planar()) {
      std::ranges::fill(repeated.subspan(c * width_, width_), by_channel[c]);
    } else {
      for (std::size_t i = c; i < repeated.size(); i += channels_) repeated[i] = by_channel[c];
    }
  }
  return repeated.data();
}

void RowWriter::write(std::size_t y, const std::uint8_t* row, std::size_t plane_stride) const {
  if (plane_stride == 0) {
    kernels_.split(row, width_, channels_, room_, room_stride_);
    row = room_;
    plane_stride = room_stride_;
  }
  if (!target_.tables.empty()) {
    for (std::size_t c = 0; c < channels_; ++c) {
      kernels_.pixels.look_up(row + c * plane_stride, width_, target_.tables[c].data(), room_ + c * room_stride_);
    }
    row = room_;
    plane_stride = room_stride_;
  }
  is_planar() ? write_planar(start_of(y), row, plane_stride)
              : write_interleaved(start_of(y * channels_), row, plane_stride);
}

void RowWriter::write_planar(std::byte* out, const std::uint8_t* row, std::size_t plane_stride) const {
  for (std::size_t c = 0; c < channels_; ++c) {
    const std::uint8_t* const in = row + c * plane_stride;
    if (target_.dtype == DType::kUInt8) {
      std::memcpy(out + c * plane_stride_, in, width_);
    } else if (!target_.values.empty()) {
      kernels_.pixels.widen({in, width_, &target_.values[256 * c], 1,
                             reinterpret_cast<std::uint32_t*>(out + c * plane_stride_), target_.streams});
    } else {
      kernels_.scale(
          {in, width_, subtract_ + c * width_, multiply_ + c * width_, out + c * plane_stride_, target_.dtype});
    }
  }
}

void RowWriter::write_interleaved(std::byte* out, const std::uint8_t* row, std::size_t plane_stride) const {
  if (target_.reverses_channels) {
    for (std::size_t c = 0; c < channels_; ++c)
      std::memcpy(reversed_ + c * room_stride_, row + (channels_ - 1 - c) * plane_stride, width_);
    row = reversed_;
    plane_stride = room_stride_;
  }
  const bool scales = target_.dtype != DType::kUInt8;
  kernels_.merge(row, width_, channels_, plane_stride, scales ? merged_ : reinterpret_cast<std::uint8_t*>(out));
  if (!target_.values.empty()) {
    kernels_.pixels.widen({merged_, width_ * channels_, target_.values.data(), channels_,
                           reinterpret_cast<std::uint32_t*>(out), target_.streams});
  } else if (scales) {
    kernels_.scale({merged_, width_ * channels_, subtract_, multiply_, out, target_.dtype});
  }
}

}  // namespace dlfeed::image
