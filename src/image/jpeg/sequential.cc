#include "image/jpeg/sequential.h"

#include <algorithm>

namespace dlfeed::image::jpeg {

SequentialSource::SequentialSource(const Header& header, const SeekIndex& index, const Rect& mcus,
                                   EntropyDecoder& entropy, Scratch& scratch)
    : index_(index),
      mcus_(mcus),
      entropy_(entropy),
      first_point_(static_cast<std::size_t>(mcus.left / index.spacing)),
      end_point_(static_cast<std::size_t>(divide_up(mcus.left + mcus.width, index.spacing))),
      points_in_row_(SeekIndex::points_in_row(header, index.spacing)),
      pieces_(scratch.allocate<Piece>(static_cast<std::size_t>(mcus.height) + kRowsCut * (end_point_ - first_point_))) {
  entropy.reserve(widest_piece_bits(), scratch);
}

std::size_t SequentialSource::widest_piece_bits() const {
  std::size_t widest = 0;
  for (int row = mcus_.top; row < mcus_.top + mcus_.height; ++row) {
    const std::span points = index_.points.subspan(static_cast<std::size_t>(row) * points_in_row_);
    widest = std::max(widest, points[end_point_].bit() - points[first_point_].bit());
  }
  return widest;
}

std::span<const Piece> SequentialSource::pieces_of(int top, int bottom) {
  std::size_t count = 0;
  for (int row = top; row < bottom; ++row) {
    const std::span points = index_.points.subspan(static_cast<std::size_t>(row) * points_in_row_);
    const std::size_t length = row < bottom - kRowsCut ? end_point_ - first_point_ : 1;
    for (std::size_t at = first_point_; at < end_point_; at += length) {
      const int end_column = std::min(static_cast<int>(at + length) * index_.spacing, mcus_.left + mcus_.width);
      pieces_[count++] = {row, static_cast<int>(at) * index_.spacing, end_column, points[at],
                          points[at + length].bit()};
    }
  }
  return pieces_.first(count);
}

bool SequentialSource::decode(int top, int bottom, const Take& take) {
  entropy_.start(pieces_of(top, bottom));
  while (const std::optional<Stretch> stretch = entropy_.next()) {
    if (!take(*stretch)) return false;
  }
  return true;
}

}  // namespace dlfeed::image::jpeg
