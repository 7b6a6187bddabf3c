#pragma once

#include <cstdint>
#include <string_view>

#include "core/bytes.h"
#include "core/checksum.h"
#include "core/seek_aids.h"
#include "dlfeed/limits.h"
#include "dlfeed/stats.h"
#include "image/pixels.h"
#include "image/row_sink.h"

namespace dlfeed::image {

/// What an image's header states, before any check.
struct ImageInfo {
  std::int64_t width;
  std::int64_t height;
  /// Whether the file is of a kind that takes several times as long to decode as its repacked form.
  bool is_slow = true;
};

struct DecodeJob {
  Bytes file;
  /// The image's size, from `Codec::read_info`. It has been checked against the limits.
  Size size;
  Rect region;
  /// What the pixels will be converted to. A codec may go there directly, or give its file's own colours.
  DecodeMode mode;
  const Limits& limits;
  Scratch& scratch;
  /// Optional. A codec may stream the region to it, in the colours of `mode`, and then returns no pixels.
  RowSink* sink = nullptr;
  detail::SeekAids aids{};
  /// Where the JPEG codec counts the way in which it decoded the file, or null.
  JpegStats* stats = nullptr;

  std::uint64_t file_checksum() const { return aids.file_checksum ? *aids.file_checksum : checksum(file); }
};

/// An image format. `decode.cc` lists them. Each function throws SampleError for a bad file, and whether it does must
/// not depend on the region.
struct Codec {
  std::string_view name;
  bool (*recognises)(Bytes file);
  ImageInfo (*read_info)(Bytes file) = nullptr;
  /// Gives exactly the region.
  Pixels (*decode)(const DecodeJob& job) = nullptr;
  /// The EXIF orientation, from 1 to 8. Null where the format has none to apply.
  int (*orientation)(Bytes file) = nullptr;
  /// Set where this build lacks the codec, which then only recognises.
  std::string_view missing_component{};
};

extern const Codec kJpeg;
extern const Codec kPng;
extern const Codec kWebp;
extern const Codec kAvif;
extern const Codec kTiff;
extern const Codec kGif;
extern const Codec kBmp;
extern const Codec kPnm;
extern const Codec kTiles;

/// The fallback of kJpeg, for a file that our own decoder declines.
Pixels decode_with_libjpeg(const DecodeJob& job);

/// Sample `x` of a row whose samples have 1, 2, 4 or 8 bits, packed from the high end of each byte.
inline std::uint8_t packed_sample(const std::uint8_t* row, std::size_t x, unsigned bits) {
  const std::size_t at = x * bits;
  return static_cast<std::uint8_t>((row[at / 8] >> (8 - bits - at % 8)) & ((1U << bits) - 1));
}

}  // namespace dlfeed::image
