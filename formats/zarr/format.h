#pragma once

#include <array>

#include "formats/format.h"

/// Zarr 2 and 3. A `Hierarchy` finds the arrays' JSON, `parse_array` makes a `Layout` of each, and an `Array` reads
/// boxes of it from a `ChunkStore`, whose chunks are files or lie in shards.
namespace dlfeed::formats::zarr {

extern const Format kFormat;

/// The files that make a folder a group or an array.
inline constexpr std::array<std::string_view, 3> kMetadataFiles = {"zarr.json", ".zgroup", ".zarray"};

}  // namespace dlfeed::formats::zarr
