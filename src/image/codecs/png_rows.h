#pragma once

#include <optional>

#include "image/codec.h"

namespace dlfeed::image {

struct PngChunk {
  std::string_view name;
  Bytes data;
};

/// Removes the first chunk from `chunks`. Empty if no whole one is left.
std::optional<PngChunk> take_png_chunk(Bytes& chunks);

/// Decodes the job's region of a PNG that is not interlaced. `type` has its colour, channels and dtype, `bits` is its
/// depth, and `chunks` is the file from its first IDAT chunk on. All data is inflated and checked, but only what lies
/// above and left of the region's last pixel is unfiltered. Empty for anything odd, whose verdict is left to libpng.
std::optional<Pixels> decode_png_rows(const DecodeJob& job, const Pixels& type, unsigned bits, Bytes chunks);

}  // namespace dlfeed::image
