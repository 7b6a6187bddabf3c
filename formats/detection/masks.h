#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "formats/format.h"

/// Draws an object's mask with the very pixels that pycocotools gives it.
namespace dlfeed::formats::detection {

/// A vertex's coordinate on the grid of fifths of a pixel, on which outlines are traced. Throws SampleError for one
/// that lies absurdly far away.
std::int32_t on_outline_grid(double coordinate);

/// The run lengths in COCO's compressed text. Throws SampleError if it is corrupt.
std::vector<std::int32_t> run_lengths_in(std::string_view text);

class MaskCanvas {
 public:
  /// `pixels` are rows of that size. Drawing sets them to 1, and clears none.
  MaskCanvas(std::span<std::uint8_t> pixels, ImageSize size) : pixels_(pixels), size_(size) {}

  /// `outline` has x and y of each vertex, from `on_outline_grid`.
  void draw_polygon(std::span<const std::int32_t> outline) const;
  /// The runs go down the columns, and are of 0 and of 1 by turns. Throws SampleError if they are too long.
  void draw_runs(std::span<const std::int32_t> lengths) const;

 private:
  /// Both count pixels down the columns.
  void fill(std::int64_t begin, std::int64_t end) const;

  std::span<std::uint8_t> pixels_;
  ImageSize size_;
};

}  // namespace dlfeed::formats::detection
