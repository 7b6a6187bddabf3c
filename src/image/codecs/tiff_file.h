#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/bytes.h"
#include "image/pixels.h"

struct tiff;

namespace dlfeed::image {

/// The tags of a TIFF's first image.
struct TiffTags {
  enum class Meaning : std::uint8_t { kGrey, kInvertedGrey, kRgb, kPalette, kCmyk, kLab, kOther };

  Size size = 0;
  int orientation = 1;
  Meaning meaning = Meaning::kOther;
  unsigned bits = 0;
  unsigned samples = 0;
  bool is_float = false;
  bool is_signed = false;
  bool has_alpha = false;
  bool alpha_is_multiplied = false;
  /// Each sample has a plane of its own.
  bool is_planar = false;
  /// The size of a tile, or of a strip.
  Size block = 0;
};

/// libtiff, reading from memory, with its messages kept off the terminal. Every fault is a SampleError.
class TiffFile {
 public:
  explicit TiffFile(Bytes file);
  ~TiffFile();
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  const TiffTags& tags() const { return tags_; }
  void read_palette(Palette& palette);

  /// Fills `block` with the first rows of the tile or strip whose corner is at `left` and `top`.
  void read_block(int left, int top, unsigned plane, std::span<std::byte> block);

  /// Lets libtiff convert what has no Meaning here, such as YCbCr. Rows come in stored order.
  void read_as_rgba(const Canvas& rgba);

 private:
  struct Callbacks;
  void read_tags();
  [[noreturn]] void fail_to_decode() const;

  Bytes file_;
  std::uint64_t position_ = 0;
  bool read_past_end_ = false;
  std::array<char, 200> message_{};
  tiff* tiff_ = nullptr;
  TiffTags tags_;
};

}  // namespace dlfeed::image
