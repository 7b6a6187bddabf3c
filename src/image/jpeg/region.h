#pragma once

#include <array>
#include <span>

#include "image/jpeg/entropy.h"
#include "image/pixels.h"

namespace dlfeed::image::jpeg {

/// Decodes the MCUs that a region needs, a band of them at a time, and gives the region's rows from the top down.
class RegionDecoder {
 public:
  /// The arguments must outlive the decoder.
  RegionDecoder(const Header& header, const SeekIndex& index, const Rect& region, EntropyDecoder& entropy,
                const Kernels& kernels, Scratch& scratch);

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

  std::size_t widest_piece_bits() const;
  std::span<const Piece> pieces_of(int top, int bottom);
  bool decode_band();
  bool transform(Stretch stretch) const;
  void repeat_chroma_edges(int top, int bottom) const;

  const Header& header_;
  const SeekIndex& index_;
  Rect region_;
  EntropyDecoder& entropy_;
  const Kernels& kernels_;
  Rect mcus_;
  /// The points of a row that lie around `mcus_`.
  std::size_t first_point_;
  std::size_t end_point_;
  std::size_t points_in_row_;
  int band_rows_;
  std::span<Piece> pieces_;
  std::array<Plane, kMostComponents> planes_{};
  /// The next row of MCUs, and of pixels, counted in the picture.
  int next_mcu_row_;
  int y_;
};

}  // namespace dlfeed::image::jpeg
