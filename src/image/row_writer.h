#pragma once

#include "image/kernels/kernels.h"
#include "image/pixels.h"
#include "image/target.h"

namespace dlfeed::image {

/// Takes finished rows of uint8 to a target: through its tables, into its layout, and scaled.
class RowWriter {
 public:
  RowWriter(Size size, std::size_t channels, const Target& target, const Kernels& kernels, Scratch& scratch);

  /// A buffer for the planes of one row, which `write` may change.
  std::uint8_t* room() const { return room_; }
  std::size_t room_stride() const { return room_stride_; }

  /// `row` is interleaved if `plane_stride` is 0, and otherwise has planes that far apart.
  void write(std::size_t y, const std::uint8_t* row, std::size_t plane_stride) const;

  /// Where row `y` of the first plane starts, in a planar target.
  std::byte* start_of(std::size_t y) const { return target_.data + y * width_ * size_of(target_.dtype); }
  std::size_t plane_stride() const { return plane_stride_; }
  bool is_planar() const { return target_.planar || channels_ == 1; }

 private:
  void write_planar(std::byte* out, const std::uint8_t* row, std::size_t plane_stride) const;
  void write_interleaved(std::byte* out, const std::uint8_t* row, std::size_t plane_stride) const;
  const float* for_each_element(std::span<const float> by_channel, Scratch& scratch) const;

  const Target& target_;
  const Kernels& kernels_;
  std::size_t width_;
  std::size_t channels_;
  std::size_t plane_stride_;
  std::size_t room_stride_;
  std::uint8_t* room_;
  std::uint8_t* merged_;
  std::uint8_t* reversed_;
  const float* subtract_;
  const float* multiply_;
};

}  // namespace dlfeed::image
