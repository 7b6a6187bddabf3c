#pragma once

#include <array>

#include "image/jpeg/header.h"
#include "image/jpeg/kernels.h"
#include "image/jpeg/mcu_source.h"
#include "image/pixels.h"

namespace dlfeed::image::jpeg {

/// The MCUs that a region needs: with one more pixel on each side of a subsampled axis, because upsampling reads its
/// neighbours.
Rect mcus_around(const Rect& region, const Header& header);

/// Decodes the MCUs that a region needs, a band of them at a time, and gives the region's rows from the top down.
class RegionDecoder {
 public:
  /// `source` gives the `mcus_around` the region. The arguments must outlive the decoder.
  RegionDecoder(const Header& header, const Rect& region, McuSource& source, const Kernels& kernels, Scratch& scratch);

  /// A plane of a row starts this many bytes before the region, and needs `plane_bytes`.
  std::size_t lead() const { return static_cast<std::size_t>(region_.left % header_.across); }
  std::size_t plane_bytes() const { return round_up(lead() + static_cast<std::size_t>(region_.width), kColorSlack); }

  /// Writes the next row: grey, or the planes of red, green and blue. It returns false to decline the file, which
  /// leaves the rows so far right.
  bool write_row(std::uint8_t* out);

 private:
  /// One component's samples of the MCUs in `mcus_`. Its rows are a ring, with room for a band and the row of MCUs
  /// before.
  struct Plane {
    std::uint8_t* data;
    std::size_t stride;
    int rows;

    std::uint8_t* row(int y) const { return data + static_cast<std::size_t>(y % rows) * stride; }
  };

  bool decode_band();
  bool transform(Stretch stretch) const;
  void repeat_chroma_edges(int top, int bottom) const;

  const Header& header_;
  Rect region_;
  McuSource& source_;
  const Kernels& kernels_;
  Rect mcus_;
  int band_rows_;
  std::array<Plane, kMostComponents> planes_{};
  /// The next row of MCUs, and of pixels, counted in the picture.
  int next_mcu_row_;
  int y_;
};

}  // namespace dlfeed::image::jpeg
