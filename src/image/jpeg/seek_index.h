#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "dlfeed/scratch.h"
#include "image/jpeg/header.h"

namespace dlfeed::image::jpeg {

/// Each component's latest DC. The stream has only the differences from one block to the next.
using Predictors = std::array<int, kMostComponents>;

/// All that decoding needs to start at an MCU.
class SeekPoint {
 public:
  static bool can_hold(const Predictors& dc) {
    return ((dc[0] + kDcLimit) | (dc[1] + kDcLimit) | (dc[2] + kDcLimit)) >> kDcBits == 0;
  }

  SeekPoint() = default;
  SeekPoint(std::size_t bit, const Predictors& dc) : word_(bit) {
    for (std::size_t c = 0; c < dc.size(); ++c) word_ |= static_cast<std::uint64_t>(dc[c] + kDcLimit) << shift_of(c);
  }

  /// The point's offset in bits, in the stream as the file has it, stuffed bytes included.
  std::size_t bit() const { return word_ % (std::size_t{1} << kOffsetBits); }
  Predictors predictors() const { return {dc(0), dc(1), dc(2)}; }

 private:
  static constexpr int kDcBits = 12;
  static constexpr int kDcLimit = 1 << (kDcBits - 1);

  static std::size_t shift_of(std::size_t c) { return kOffsetBits + c * kDcBits; }
  int dc(std::size_t c) const { return static_cast<int>(word_ >> shift_of(c) & ((1 << kDcBits) - 1)) - kDcLimit; }

  std::uint64_t word_;
};

/// Each row of MCUs has a point at its start, and then every `spacing` MCUs. One more point is the end of the picture.
struct SeekIndex {
  int spacing;
  std::span<const SeekPoint> points;

  static std::size_t points_in_row(const Header& header, int spacing) {
    return static_cast<std::size_t>(divide_up(header.columns(), spacing));
  }
  static std::size_t point_count(const Header& header, int spacing) {
    return points_in_row(header, spacing) * static_cast<std::size_t>(header.rows()) + 1;
  }

  SeekIndex row_starts(const Header& header, Scratch& scratch) const;
};

/// The closest spacing at which an index is a small share of the file. Empty if even the row starts are not.
std::optional<int> spacing_to_store(const Header& header, std::size_t file_bytes);

/// The stored form, which `docs/internals/jpeg.md` describes. `file_checksum` ties it to its file.
Bytes seal(const SeekIndex& index, std::uint64_t file_checksum, Scratch& scratch);

/// Parses a stored index. Empty unless it is intact, of this version, and made for this file.
std::optional<SeekIndex> unseal(Bytes sealed, std::uint64_t file_checksum, const Header& header, Scratch& scratch);

}  // namespace dlfeed::image::jpeg
