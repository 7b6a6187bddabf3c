#include "image/repack.h"

#include <algorithm>
#include <cstring>

#include "core/repacked_images.h"
#include "image/encode.h"

namespace dlfeed::image {
namespace {

/// No image grows beyond these multiples of its own size, and of its size as a PNG.
constexpr double kMostGrowth = 2;
constexpr double kMostOverPng = 1.3;

std::size_t most_bytes(std::size_t bytes, double factor) {
  const auto most = static_cast<std::size_t>(static_cast<double>(bytes) * factor);
  return std::max(most, kRepackedTrailerBytes) - kRepackedTrailerBytes;
}

bool are_same(const Pixels& a, const Pixels& b) {
  if (a.size() != b.size() || a.channels != b.channels || a.dtype != b.dtype || a.color != b.color) return false;
  for (int y = 0; y < a.height; ++y) {
    if (std::memcmp(a.row(y), b.row(y), a.row_bytes()) != 0) return false;
  }
  return true;
}

/// They can differ: libjpeg smooths a progressive file that lacks scans, and some codecs round to 8 bits in their own
/// way.
bool look_the_same(const Encoded& a, const Encoded& b, Scratch& scratch) {
  constexpr std::array kModes = {DecodeMode::kUnchanged, DecodeMode::kRgb, DecodeMode::kGrey};
  return a.orientation() == b.orientation() && std::ranges::all_of(kModes, [&](DecodeMode mode) {
           return are_same(a.decode(mode, scratch), b.decode(mode, scratch));
         });
}

Bytes as_baseline(const Encoded& image, const jpeg::Survey& survey, const Limits& limits, Scratch& scratch) {
  if (survey.is_accepted && !survey.has_faster_form) return {};
  const Bytes file = image.file();
  const Bytes baseline = transcode_jpeg(file, scratch);
  const bool is_faster = image.is_slow() || jpeg::survey(baseline, scratch, limits).is_accepted;
  return is_faster && baseline.size() <= most_bytes(file.size(), kMostGrowth) ? baseline : Bytes();
}

Bytes as_tiles(const Encoded& image, Scratch& scratch) {
  const Pixels pixels = image.decode(DecodeMode::kUnchanged, scratch);
  const auto within = [&](std::size_t most) { return encode_tiles(pixels, image.orientation(), most, scratch); };
  if (&image.codec() == &kPng) return within(most_bytes(image.file().size(), kMostOverPng));
  const Bytes tiles = within(most_bytes(image.file().size(), kMostGrowth));
  if (tiles.empty()) return {};
  const std::size_t most = most_bytes(encode_png(pixels, 1, scratch).size(), kMostOverPng);
  return tiles.size() <= most ? tiles : within(most);
}

}  // namespace

Bytes repack(const Encoded& image, const jpeg::Survey& survey, const Limits& limits, Scratch& scratch) {
  const Bytes repacked = &image.codec() == &kJpeg ? as_baseline(image, survey, limits, scratch)
                         : image.is_slow()        ? as_tiles(image, scratch)
                                                  : Bytes();
  return !repacked.empty() && look_the_same(image, Encoded(repacked, limits), scratch) ? repacked : Bytes();
}

}  // namespace dlfeed::image
