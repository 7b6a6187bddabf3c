#pragma once

#include "image/kernels/kernels.h"
#include "image/pixels.h"
#include "image/target.h"

namespace dlfeed::image {

/// Takes finished rows of uint8 to a target: through its tables, into its layout, and scaled.
class RowWriter {
 public:
  RowWriter(Size size, std::size_t channels, const Target& target, const Kernels& kernels, Scratch& scratch);

  /// Room for the planes of one row, which `write` may change.
  std::uint8_t* room() const { return room_; }
  std::size_t room_stride() const { return room_stride_; }

  /// `plane_stride` is as a Band's.
  void write(std::size_t y, const std::uint8_t* row, std::size_t plane_stride) const;

  /// For a planar target.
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
  const float* subtract_;
  const float* multiply_;
};

}  // namespace dlfeed::image
