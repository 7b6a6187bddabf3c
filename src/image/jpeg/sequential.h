#pragma once

#include <span>

#include "image/jpeg/entropy.h"
#include "image/pixels.h"

namespace dlfeed::image::jpeg {

/// The MCUs of a sequential file. It cuts their rows into pieces at the points of an index, for the EntropyDecoder.
class SequentialSource final : public McuSource {
 public:
  /// The arguments must outlive the source.
  SequentialSource(const Header& header, const SeekIndex& index, const Rect& mcus, EntropyDecoder& entropy,
                   Scratch& scratch);

  bool decode(int top, int bottom, const Take& take) override;

 private:
  /// The last rows of a band are cut at every point, so that the lanes finish together.
  static constexpr int kRowsCut = EntropyDecoder::kLanes - 1;

  std::size_t widest_piece_bits() const;
  std::span<const Piece> pieces_of(int top, int bottom);

  const SeekIndex& index_;
  Rect mcus_;
  EntropyDecoder& entropy_;
  /// The points of a row that lie around `mcus_`.
  std::size_t first_point_;
  std::size_t end_point_;
  std::size_t points_in_row_;
  std::span<Piece> pieces_;
};

}  // namespace dlfeed::image::jpeg
