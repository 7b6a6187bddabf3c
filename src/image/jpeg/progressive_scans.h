#pragma once

#include <array>
#include <span>

#include "image/jpeg/kernels.h"
#include "image/jpeg/progressive_symbols.h"
#include "image/jpeg/seek_index.h"

namespace dlfeed::image::jpeg {

/// Where decoding stands in a scan.
struct ScanCursor {
  /// In the scan's unstuffed stream.
  std::size_t bit = 0;
  /// In a scan of AC: the blocks from here on that have no symbol of their own.
  std::size_t ended_blocks = 0;
  /// In a first scan of DC: those values, already at the scan's bit.
  Predictors predictors{};
};

/// One scan of a progressive file. It holds a band of the coefficients of each block: first their high bits, or one
/// more bit if it refines them. It goes through the picture in lines of units. A unit is an MCU's blocks of the scan's
/// components, but in a scan of luma alone it is one block.
struct ProgressiveScan {
  /// A reader may go this far beyond the end of a stream before a check between two units stops it.
  static constexpr std::size_t kSlackBytes = 512;

  /// The band's first and last position. A DC is always alone in its band.
  std::size_t first;
  std::size_t last;
  bool refines;
  /// The lowest bit that it gives.
  unsigned shift;

  /// Each block of a unit, by its number within the MCU.
  std::array<std::size_t, kMostBlocksInMcu> blocks;
  std::size_t block_count;
  /// The units in an MCU on each axis, and those in the picture.
  int across;
  int down;
  int units_in_line;
  int lines;

  /// By component.
  std::array<const SymbolTable*, kMostComponents> tables;
  const std::uint8_t* stream;
  std::size_t stream_bits;
  /// For each line, and then for the end. Only the first is known from the outset.
  std::span<ScanCursor> starts;

  bool is_dc() const { return first == 0; }
};

/// Finds and unstuffs the scans. Empty unless libjpeg would take their headers without a warning, and they give each
/// bit of each coefficient once.
std::span<ProgressiveScan> read_scans(const Header& header, const Kernels& kernels, Scratch& scratch);

}  // namespace dlfeed::image::jpeg
