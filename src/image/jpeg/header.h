#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "image/jpeg/segments.h"

/// Our own JPEG decoder. `docs/internals/jpeg.md` says how its parts fit together.
namespace dlfeed::image::jpeg {

inline constexpr int kBlockSide = 8;
inline constexpr std::size_t kCoefficients = 64;
inline constexpr std::size_t kMostComponents = 3;
inline constexpr std::size_t kMostBlocksInMcu = 6;

/// A place in the stream is a number of this many bits.
inline constexpr int kOffsetBits = 28;

struct Component {
  std::size_t id;
  /// In zigzag order, as the coefficients come.
  std::array<std::uint16_t, kCoefficients> quantiser;
  /// Empty in a progressive file, each of whose scans chooses its own.
  Bytes dc_table;
  Bytes ac_table;
};

/// The picture is stored as rows of MCUs. Each MCU has `across` × `down` blocks of luma and then, unless the picture is
/// grey, one block of Cb and one of Cr.
struct Header {
  int width = 0;
  int height = 0;
  int across = 1;
  int down = 1;
  std::size_t component_count = 0;
  std::array<Component, kMostComponents> components;
  /// The MCUs from one restart marker to the next, or 0 if there are no such markers.
  std::size_t restart_interval = 0;
  bool is_progressive = false;
  /// The tables that are defined before the first scan.
  HuffmanSlots huffman;
  /// The rest of the file: from the first bit of the first block, or in a progressive file from the first scan's
  /// marker.
  Bytes stream;

  int mcu_width() const { return kBlockSide * across; }
  int mcu_height() const { return kBlockSide * down; }
  int columns() const { return divide_up(width, mcu_width()); }
  int rows() const { return divide_up(height, mcu_height()); }
  std::size_t mcus() const { return static_cast<std::size_t>(columns()) * static_cast<std::size_t>(rows()); }
  std::size_t luma_blocks() const { return static_cast<std::size_t>(across) * static_cast<std::size_t>(down); }
  std::size_t mcu_blocks() const { return luma_blocks() + component_count - 1; }
  /// The component that a block belongs to, by the block's number within its MCU.
  std::size_t component_of(std::size_t block) const { return block < luma_blocks() ? 0 : block - luma_blocks() + 1; }
};

/// Empty unless the file is of the kind that we decode, and has nothing in its header that libjpeg would refuse or warn
/// of. The Huffman tables are checked later, by HuffmanCode.
std::optional<Header> read_header(Bytes file);

}  // namespace dlfeed::image::jpeg
