#pragma once

#include <algorithm>
#include <cstring>

#include "image/pixels.h"

namespace dlfeed::image {

/// Rows of uint8 for a RowSink.
struct Band : Pixels {
  /// Unless it is 0, each row has a plane for each channel, this far apart, and kBandSlack bytes after the last may be
  /// read.
  std::size_t plane_stride = 0;

  Band crop(const Rect& rect) const {
    Band part = {Pixels::crop(rect), plane_stride};
    if (plane_stride != 0) part.data = row<std::byte>(rect.top) + rect.left;
    return part;
  }
};

inline constexpr std::size_t kBandSlack = 128;

/// Takes a region's rows band by band as they are decoded, so that they are used while they are still in the cache, and
/// a large photo needs little memory.
class RowSink {
 public:
  /// A band must have room for more rows than this.
  virtual int rows_at_once() const = 0;

  /// `band` holds the rows from `top` on. Returns the first row that must be in the next band too, or that is needed
  /// next. The rows may also begin again from the first.
  virtual int take(const Band& band, int top) = 0;

 protected:
  ~RowSink() = default;
};

inline int band_height(const RowSink& sink, int region_height) {
  constexpr int kNewRows = 16;
  return std::min(2 * sink.rows_at_once() + kNewRows, region_height);
}

/// Gives `height` rows to the sink through `band`, whose rows lie in `memory`. `fill(begin, end)` puts the next ones
/// into those rows of the band, or returns false, which ends this.
template <typename Fill>
bool feed(RowSink& sink, Band band, std::uint8_t* memory, int height, Fill fill) {
  for (int top = 0, kept = 0;;) {
    band.height = std::min(band.height, height - top);
    if (!fill(kept, band.height)) return false;
    const int needed = sink.take(band, top);
    if (top + band.height == height) return true;
    kept = std::max(top + band.height - needed, 0);
    std::memmove(memory, memory + (band.height - kept) * band.stride, kept * band.stride);
    top += band.height - kept;
  }
}

}  // namespace dlfeed::image
