#include <limits>

#include "core/checksum.h"
#include "core/repacked_images.h"
#include "image/codecs/tiles_layout.h"
#include "image/kernels/kernels.h"
#include "io/compression.h"

namespace dlfeed::image {
namespace tiles {
namespace {

constexpr int kFastLevel = 1;
constexpr int kThoroughLevel = 7;
/// In a photo, shorter matches are chance. They save nothing, and take a seventh of the time to decompress.
constexpr int kShortestMatch = 7;

/// Writes the tile as a plane for each byte of a pixel, less what is predicted.
void predict(const Pixels& tile, Prediction prediction, std::uint8_t* out) {
  const auto width = static_cast<std::size_t>(tile.width);
  const std::size_t area = area_of(tile.bounds());
  for (int y = 0; y < tile.height; ++y)
    chosen_kernels().split(tile.row(y), width, tile.pixel_bytes(), out + static_cast<std::size_t>(y) * width, area);
  for (std::size_t plane = 0; plane < tile.pixel_bytes() && prediction != Prediction::kNone; ++plane) {
    std::uint8_t* const bytes = out + plane * area;
    for (std::size_t at = area - 1; at >= width; --at) bytes[at] -= bytes[at - width];
  }
  for (std::size_t plane = 0; plane < tile.pixel_bytes(); ++plane) {
    if (!follows_green(prediction, plane)) continue;
    for (std::size_t at = 0; at < area; ++at) out[plane * area + at] -= out[kGreenPlane * area + at];
  }
}

/// Returns the part of `room` that the file takes, or nothing if it does not fit.
Bytes write(const Pixels& pixels, Header header, int level, std::span<std::byte> room, Scratch& scratch) {
  const std::size_t ends = sizeof(Header) + (pixels.color == Color::kPalette ? sizeof(Palette) : 0);
  const std::size_t frames = ends + header.columns() * header.rows() * sizeof(std::uint32_t);
  if (frames > room.size()) return {};
  if (pixels.color == Color::kPalette) store(room, sizeof(Header), *pixels.palette);

  const std::span planes = scratch.allocate<std::uint8_t>(area_of(header.tile_at(0, 0)) * pixels.pixel_bytes());
  std::size_t end = frames;
  for (std::size_t number = 0; number < header.columns() * header.rows(); ++number) {
    const Rect tile = header.tile_at(number % header.columns(), number / header.columns());
    predict(pixels.crop(tile), header.prediction, planes.data());
    const std::size_t size = io::pack_zstd(std::as_bytes(planes.first(area_of(tile) * pixels.pixel_bytes())),
                                           room.subspan(end), level, level == kFastLevel ? kShortestMatch : 0);
    if (size == 0) return {};
    end += size;
    store(room, ends + number * sizeof(std::uint32_t), static_cast<std::uint32_t>(end - frames));
  }
  store(room, 0, header);
  store(room, offsetof(Header, checksum), checksum(room.first(end).subspan(offsetof(Header, width))));
  return room.first(end);
}

struct Attempt {
  std::uint32_t tile_width;
  std::uint32_t tile_height;
  Prediction prediction;
  int level;
};

/// From the fastest to decode to the smallest. Photos take the first. Drawings, whose long runs tiles would cut, may
/// need bands.
std::array<Attempt, 4> attempts_for(const Pixels& pixels) {
  const bool is_rgb = pixels.dtype == DType::kUInt8 && (pixels.color == Color::kRgb || pixels.color == Color::kRgba);
  const Prediction predicted = is_rgb ? Prediction::kAboveAndGreen : Prediction::kAbove;
  // A tile has about 12 kB, beside which the setting up of zstd is small.
  const std::uint32_t side = pixels.pixel_bytes() == 1 ? 128 : 64;
  const auto width = static_cast<std::uint32_t>(pixels.width);
  return {{{side, side, predicted, kFastLevel},
           {side, side, Prediction::kNone, kThoroughLevel},
           {width, 2 * side, predicted, kThoroughLevel},
           {width, 2 * side, Prediction::kNone, kThoroughLevel}}};
}

}  // namespace
}  // namespace tiles

Bytes encode_tiles(const Pixels& pixels, int orientation, std::size_t most_bytes, Scratch& scratch) {
  const auto* const mode = std::ranges::find(tiles::kModes, pixels.color, &tiles::Mode::color);
  if (mode == tiles::kModes.end() || (pixels.dtype != DType::kUInt8 && pixels.dtype != DType::kUInt16)) return {};
  tiles::Header header{};
  std::ranges::copy(kTilesSignature, header.signature.begin());
  header.width = static_cast<std::uint32_t>(pixels.width);
  header.height = static_cast<std::uint32_t>(pixels.height);
  header.mode = mode->name;
  header.channel_bytes = static_cast<std::uint8_t>(size_of(pixels.dtype));
  header.orientation = static_cast<std::uint8_t>(orientation);

  const std::span room = scratch.allocate(std::min<std::size_t>(most_bytes, std::numeric_limits<std::uint32_t>::max()));
  for (const tiles::Attempt& attempt : tiles::attempts_for(pixels)) {
    header.tile_width = attempt.tile_width;
    header.tile_height = attempt.tile_height;
    header.prediction = attempt.prediction;
    if (const Bytes file = tiles::write(pixels, header, attempt.level, room, scratch); !file.empty()) return file;
  }
  return {};
}

}  // namespace dlfeed::image
